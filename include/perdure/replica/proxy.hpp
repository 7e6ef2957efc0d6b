#pragma once

#include <perdure/replica/client.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

namespace perdure::replica {

/// What the typed clients of the ready services share. Each call is one request of a `Client`, and fails as
/// those do. One thread at a time may use a proxy.
///
/// To pipeline, make many `send_` calls, and then `receive` their replies in the same order. A `send_` that
/// throws has sent nothing. The calls that wait for their reply need `pending()` to be 0.
class PERDURE_API Proxy {
 public:
  /// Sends what it can, and does not wait for replies.
  void flush() { client_.flush(); }
  /// How many requests await `receive`.
  [[nodiscard]] std::size_t pending() const { return client_.pending(); }

 protected:
  Proxy(std::string_view service, ClientOptions options) : client_(service, std::move(options)) {}

  [[nodiscard]] Client& client() { return client_; }

 private:
  Client client_;
};

}  // namespace perdure::replica
