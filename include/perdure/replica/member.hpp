#pragma once

#include <perdure/export.h>
#include <perdure/options.hpp>
#include <perdure/replica/service.hpp>
#include <perdure/replica/status.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replica {

inline constexpr std::size_t max_members = 15;

/// A comment that starts with a spelling gives the field's key in an option string.
struct PERDURE_API MemberOptions {
  /// `HOST:PORT` at which others reach this member. A port alone is one of 127.0.0.1.
  std::string address;
  /// The addresses of all members, this one included. To join a cluster, one other is enough.
  std::vector<std::string> peers;
  /// `listen=HOST:PORT`: where to bind, if that is not `address`.
  std::string listen;
  /// `secret_file=PATH`: what members and clients must know, 16 to 1,024 bytes. It is needed unless the
  /// member is on loopback. It proves who connects, and encrypts nothing.
  std::string secret;
  /// `election_timeout=500ms`: how long a leader may be silent, from 20 ms to a minute.
  std::chrono::milliseconds election_timeout{500};
  /// `workers=4`: the threads that run commuting requests, up to 64. 0 follows the number of processors.
  unsigned workers = 0;
  /// `log_size=16MiB`: the log is trimmed when this much is new, and keeps as much for members that lag.
  std::uint64_t log_bytes = std::uint64_t{16} << 20;
  /// `session_lifetime=3600s`: how long the replies to a silent client are kept.
  std::chrono::milliseconds session_lifetime = std::chrono::hours(1);
  /// `debug=on|off`: run commuting requests in an order of this member's own, and compare all members once a
  /// second. It finds a wrong claim of commuting, and is slow. Set it on all members.
  bool debug = false;
  /// Any other key is one of the heap's. The engine is `checkpoint`. The log has every answered update, so
  /// the `epoch` only bounds what a restart runs again, and can be long.
  Options heap = Options::parse("epoch=250ms");

  /// Takes a line for each event that an operator would want to know, from any thread.
  std::function<void(std::string_view line)> on_log;
  /// Called once, from any thread, if the member stops by itself. `Member::stop` then tells why. Neither
  /// callback may call `stop`.
  std::function<void()> on_stop;

  /// Changes the fields that comma-separated `key=value` pairs name. Throws `Error` for a bad one.
  void set(std::string_view text);
};

/// One member of a cluster. It runs a `Service` on threads of its own, and any thread may call it.
///
/// With no cluster among its peers it founds one, once all of them have answered. Otherwise it joins theirs,
/// once its address is a member's or has been added.
class PERDURE_API Member {
 public:
  /// Opens or creates the heap at `path`, which also keeps the log, and listens. It does not wait for the
  /// others. `service` must outlast the member. Throws `Error`.
  static Member start(const std::filesystem::path& path, Service& service, MemberOptions options);

  Member(Member&& other) noexcept;
  Member& operator=(Member&& other) noexcept;
  /// Stops, but cannot report a failure.
  ~Member();

  /// Hands over if this is the leader, and closes the heap. If the member had stopped by itself, throws the
  /// reason: a failed disk, say, or its removal from the cluster. A second call does nothing.
  void stop();

  [[nodiscard]] MemberStatus status() const;

 private:
  class Runtime;
  explicit Member(std::unique_ptr<Runtime> runtime) noexcept;

  std::unique_ptr<Runtime> runtime_;
};

}  // namespace perdure::replica
