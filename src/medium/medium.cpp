#include "medium/medium.hpp"

#include <utility>

#include "base/error.hpp"
#include "medium/dax/dax_medium.hpp"
#include "medium/dax/processor_lines.hpp"
#include "medium/file_medium.hpp"
#include "medium/sim/sim_medium.hpp"

namespace perdure {

void File::write(std::uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t written = write_some(offset, bytes);
    offset += written;
    bytes = bytes.subspan(written);
  }
}

std::unique_ptr<Window> File::map(std::uint64_t /*offset*/, std::uint64_t /*size_bytes*/,
                                  std::uintptr_t /*address*/, Access /*access*/) {
  fail(ErrorCode::unsupported, "{} cannot be mapped on this medium", path());
}

std::unique_ptr<Medium> open_medium(const std::filesystem::path& path, const Options& options) {
  if (auto recorder = sim::find_recorder(options)) {
    return sim::open_sim_medium(path, options, std::move(recorder));
  }
  return open_unrecorded_medium(path, options);
}

std::unique_ptr<Medium> open_unrecorded_medium(const std::filesystem::path& path, const Options& options) {
  if (options.medium == Options::Medium::file) return open_file_medium(path, options);
  if (options.medium == Options::Medium::sim) {
    return open_file_medium(path, options, Sharing::cached, dax::make_lines(options));
  }
  return dax::open_dax_medium(path, options);
}

}  // namespace perdure
