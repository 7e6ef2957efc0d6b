#include "support/addresses.hpp"

#include <unistd.h>

#include <atomic>

#include "base/error.hpp"
#include "base/format.hpp"
#include "net/listener.hpp"

namespace perdure::testing {

std::vector<std::string> free_addresses(std::size_t count) {
  constexpr unsigned last_port = 30'000;
  static std::atomic<unsigned> next_port = 20'000;
  const auto id = static_cast<unsigned>(::getpid());
  const std::string host = format_text("127.{}.{}.{}", 64 + (id >> 16U), (id >> 8U) & 255U, id & 255U);
  std::vector<std::string> addresses;
  while (addresses.size() < count) {
    const unsigned port = next_port++;
    const std::string address = format_text("{}:{}", host, port);
    try {
      net::Listener::bind_tcp({&address, 1}, 0);
      addresses.push_back(address);
    } catch (const Error&) {
      if (port >= last_port) throw;
    }
  }
  return addresses;
}

std::string comma_separated(const std::vector<std::string>& addresses) {
  std::string list;
  for (const std::string& address : addresses) add_to_list(list, address, ",");
  return list;
}

}  // namespace perdure::testing
