#pragma once

#include <perdure/export.h>
#include <perdure/error.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replica {

class Lines;

enum class Reads {
  linearizable,  ///< Sees every update that was answered before it began.
  stale,         ///< From the first member that answers, however far it lags. It needs no quorum.
};

/// A comment that starts with a spelling gives the field's key in an option string.
struct PERDURE_API ClientOptions {
  /// Addresses of members, tried in this order. The client learns the others from them.
  std::vector<std::string> members;
  /// `secret_file=PATH`: the cluster's secret, if it has one.
  std::string secret;
  /// `timeout=5s`: how long a request may take, retries included.
  std::chrono::milliseconds timeout{5000};
  /// `reads=linearizable|stale`
  Reads reads = Reads::linearizable;

  /// Changes the fields that comma-separated `key=value` pairs name. Throws `Error` for a bad one.
  void set(std::string_view text);
};

/// The addresses of `HOST:PORT,HOST:PORT,...`. Throws `Error` for a malformed list.
PERDURE_API std::vector<std::string> parse_addresses(std::string_view list);

/// The secret in a file, less white space at its ends. Throws `Error` if it is unreadable, too short or too
/// long.
PERDURE_API std::string read_secret(const std::string& path);

/// Sends requests to a cluster. It finds the leader and retries, and an update that it retries is applied
/// once and gets its first reply. One thread at a time may use it.
///
/// A request throws `Error`: `invalid_argument` if the service refused it, `denied` if the members refused
/// this client, and `unavailable` if no answer came in time. After `unavailable` an update may still take
/// effect, but never after a later one of this client. The client stays usable.
class PERDURE_API Client {
 public:
  /// `service` is the `Service::name`. Nothing is sent until the first request.
  Client(std::string_view service, ClientOptions options);
  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  /// Does not wait for the requests under way.
  ~Client();

  /// Each waits for its reply. No sent request may be awaiting `receive`.
  std::string update(std::string_view request);
  std::string read(std::string_view request);

  // Pipelining: send many requests, and then receive their replies in the same order. Updates take effect in
  // that order, and a linearizable read sees those before it. If it has to be retried, it may also see some
  // that were sent after it. Requests leave, and their time starts, at the next `flush` or `receive`.

  void send_update(std::string_view request);
  void send_read(std::string_view request);
  /// Sends what it can without waiting. Only `receive` connects and retries.
  void flush();
  /// The reply to the oldest request, which lasts until the next call. Throws that request's failure.
  std::string_view receive();
  /// How many requests await `receive`.
  [[nodiscard]] std::size_t pending() const;

 private:
  std::unique_ptr<Lines> lines_;
};

/// A `Client` for event loops. It has a thread of its own, and any thread may call it. Nothing waits, so the
/// caller limits how many requests are under way.
class PERDURE_API AsyncClient {
 public:
  /// Called on the client's thread, in the order of the requests. `failure` is null if there is a reply. Both
  /// last until it returns. It must not throw, nor destroy the client.
  using Callback = std::function<void(std::string_view reply, const Error* failure)>;

  AsyncClient(std::string_view service, ClientOptions options);
  AsyncClient(AsyncClient&& other) noexcept;
  AsyncClient& operator=(AsyncClient&& other) noexcept;
  /// Fails the requests under way as `unavailable`.
  ~AsyncClient();

  /// Both throw `Error` for a request above `max_request_bytes`.
  void update(std::string_view request, Callback on_reply);
  void read(std::string_view request, Callback on_reply);

 private:
  class Courier;
  std::unique_ptr<Courier> courier_;
};

}  // namespace perdure::replica
