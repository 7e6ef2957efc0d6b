#include "process/capture/layout.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>

#include "process/stamps.hpp"

namespace perdure::process {

void Layout::describe(std::span<const Mapped> maps, ProcessState& state, Obstacles& obstacles) {
  struct Use {
    std::uint64_t inode = 0;
    bool is_code = false;
  };
  std::map<std::string, Use> files;
  for (const Mapped& mapped : maps) {
    Region region = {mapped.range, Region::Kind::anonymous, mapped.protection};
    if (mapped.is_kernels()) {
      region.kind = Region::Kind::kernel;
      region.name = mapped.name;
    } else if (mapped.is_shared && ((mapped.protection & PROT_WRITE) != 0 || is_deleted(mapped.name) ||
                                    !mapped.name.starts_with('/'))) {
      obstacles.add("shared memory ({})", mapped.name.starts_with("/dev/zero") ? "anonymous" : mapped.name);
    } else if (mapped.name.starts_with('/')) {
      region.kind = mapped.is_shared ? Region::Kind::shared_file : Region::Kind::private_file;
      region.name = mapped.name;
      region.offset = mapped.offset;
      Use& use = files[mapped.name];
      use = {mapped.inode, use.is_code || (mapped.protection & PROT_EXEC) != 0};
    } else if (mapped.name == "[stack]") {
      region.kind = Region::Kind::main_stack;
    } else if (!mapped.name.empty() && mapped.name != "[heap]" && !mapped.name.starts_with("[anon:")) {
      obstacles.add("a mapping of the kernel's ({})", mapped.name);
    }
    state.regions.push_back(std::move(region));
  }
  for (const auto& [path, use] : files) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_ino != use.inode) {
      obstacles.add("a mapped file that has been removed or replaced ({})", path);
    } else if (!S_ISREG(status.st_mode)) {
      obstacles.add("a mapped device ({})", path);
    } else {
      FileStamp stamp = stamp_of(path, status);
      stamp.check = FileStamp::Check::time;
      state.mapped_files.push_back(use.is_code ? stamp_code(std::move(stamp)) : std::move(stamp));
    }
  }
}

FileStamp Layout::stamp_code(FileStamp stamp) {
  FileStamp& known = code_[stamp.path];
  if (known.size_bytes == stamp.size_bytes && known.changed_ns == stamp.changed_ns) return known;
  // The C library has that name because it defines it.
  const bool is_library = std::filesystem::path(stamp.path).filename().string().starts_with("libc.so");
  constexpr std::string_view symbol = "makecontext";
  std::string seam;
  stamp.check = FileStamp::Check::content;
  stamp.checksum =
      checksum_of(*open_file(stamp.path, stamp.path, O_RDONLY), stamp, [&](std::string_view piece) {
        if (is_library || may_nest_stacks_) return;
        seam += piece.substr(0, symbol.size());
        may_nest_stacks_ = seam.find(symbol) != std::string::npos ||
                           ::memmem(piece.data(), piece.size(), symbol.data(), symbol.size()) != nullptr;
        seam = piece.substr(piece.size() - std::min(piece.size(), symbol.size()));
      });
  return known = stamp;
}

}  // namespace perdure::process
