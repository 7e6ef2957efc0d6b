#include "medium/dax/dax_medium.hpp"

#include "base/error.hpp"
#include "medium/dax/platform.hpp"
#include "medium/dax/processor_lines.hpp"
#include "medium/file_medium.hpp"

namespace perdure::dax {

std::unique_ptr<Medium> open_dax_medium(const std::filesystem::path& path, const Options& options) {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool exists = fs::exists(path, error);
  // A new directory takes after its parent.
  const fs::path place = exists ? path : fs::absolute(path / "", error).parent_path().parent_path();
  // If this is false, opening the directory fails and says why.
  const bool can_open =
      !path.empty() && fs::is_directory(place, error) && (exists || (options.create && !options.readonly));

  const bool is_real = options.medium == Options::Medium::dax;
  if (is_real && can_open && !maps_synchronously(place, exists)) {
    fail(ErrorCode::unsupported,
         "{} is not on a DAX file system: the kernel refuses MAP_SYNC there. Use medium=file, or mount "
         "persistent memory with -o dax. To experiment, medium=dax-emulated runs anywhere, but does not "
         "survive a power cut",
         path.string());
  }
  Options resolved = options;
  if (options.domain == Options::Domain::automatic) {
    resolved.domain = reported_domain(place).value_or(Options::Domain::memory);
  }
  return open_file_medium(path, options, is_real ? Sharing::synchronous : Sharing::cached,
                          make_lines(resolved));
}

}  // namespace perdure::dax
