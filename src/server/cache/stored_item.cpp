#include "server/cache/stored_item.hpp"

#include "base/error.hpp"

namespace perdure::server {

CacheState CacheState::decode(std::string_view stored, std::string_view heap_path) {
  if (stored.size() >= sizeof(format)) {
    if (const auto found = load_unaligned<std::uint32_t>(stored.data()); found > current_format) {
      fail(ErrorCode::unsupported,
           "{} holds a server's items in format {}, and this release reads format {}. Use a newer Perdure",
           heap_path, found, current_format);
    }
  }
  if (stored.size() != sizeof(CacheState)) {
    fail_damaged(heap_path, format_text("the root '{}' does not hold a server's state", state_root));
  }
  return load_unaligned<CacheState>(stored.data());
}

}  // namespace perdure::server
