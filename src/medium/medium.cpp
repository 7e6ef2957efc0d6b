#include "medium/medium.hpp"

#include "medium/file_medium.hpp"

namespace perdure {

void File::write(std::uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t written = write_some(offset, bytes);
    offset += written;
    bytes = bytes.subspan(written);
  }
}

std::unique_ptr<Medium> open_medium(const std::filesystem::path& path, const Options& options) {
  return open_file_medium(path, options);
}

}  // namespace perdure
