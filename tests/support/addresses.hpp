#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace perdure::testing {

/// `HOST:PORT` addresses on loopback that are free, and stay so while a server that took one is down. The
/// host is this process's own, and the ports are below those that the kernel lends out.
std::vector<std::string> free_addresses(std::size_t count);

/// `A,B,C`
std::string comma_separated(const std::vector<std::string>& addresses);

}  // namespace perdure::testing
