#include <perdure/replica/service.hpp>

#include "base/checksum.hpp"

namespace perdure::replica {

void Footprint::reads(std::string_view key) { reads(checksum(bytes_of_text(key))); }
void Footprint::changes(std::string_view key) { changes(checksum(bytes_of_text(key))); }

void Digest::add(std::initializer_list<std::string_view> fields) {
  std::uint64_t item = 0;
  for (const std::string_view field : fields) item = checksum(bytes_of_text(field), item);
  sum_ += item;
}

Service::~Service() = default;

}  // namespace perdure::replica
