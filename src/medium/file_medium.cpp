#include "medium/file_medium.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "medium/dax/dax_file.hpp"
#include "medium/posix_file.hpp"

namespace perdure {
namespace {

constexpr int directory_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

class FileMedium final : public Medium {
 public:
  FileMedium(std::string path, Descriptor directory, Sharing sharing, std::shared_ptr<Lines> lines,
             bool has_sectors)
      : path_(std::move(path)),
        directory_(std::move(directory)),
        sharing_(sharing),
        lines_(std::move(lines)),
        has_sectors_(has_sectors) {}

  [[nodiscard]] const std::string& path() const override { return path_; }

  [[nodiscard]] std::vector<std::string> list() const override {
    const Descriptor listing([&] { return ::openat(directory_.get(), ".", directory_flags); });
    if (!listing) fail_system(errno, path_, "list the directory");
    std::vector<std::string> names;
    alignas(dirent64) std::array<char, 8 * kib> buffer;
    while (const ssize_t filled = ::getdents64(listing.get(), buffer.data(), buffer.size())) {
      if (filled < 0) fail_system(errno, path_, "list the directory");
      for (ssize_t at = 0; at < filled;) {
        const char* const entry = buffer.data() + at;
        const std::string_view name = entry + offsetof(dirent64, d_name);
        if (name != "." && name != "..") names.emplace_back(name);
        at += load_unaligned<std::uint16_t>(entry + offsetof(dirent64, d_reclen));
      }
    }
    std::ranges::sort(names);
    return names;
  }

  std::unique_ptr<File> open(std::string_view name, Access access) override {
    return open_with(std::string(name), access == Access::write ? O_RDWR : O_RDONLY);
  }

  std::unique_ptr<File> open_or_create(std::string_view name) override {
    return open_with(std::string(name), O_RDWR | O_CREAT);
  }

  void rename(std::string_view from, std::string_view to) override {
    const std::string source(from);
    const std::string target(to);
    if (::renameat(directory_.get(), source.c_str(), directory_.get(), target.c_str()) != 0) {
      fail_system(errno, path_of(source), "rename");
    }
  }

  void remove(std::string_view name) override {
    const std::string file(name);
    if (::unlinkat(directory_.get(), file.c_str(), 0) != 0 && errno != ENOENT) {
      fail_system(errno, path_of(file), "remove");
    }
  }

  void sync_from(CallSite /*site*/) override {
    if (::fsync(directory_.get()) != 0) fail_system(errno, path_, "sync the directory");
  }

  void sync_parent_from(CallSite /*site*/) override {
    const Descriptor parent([&] { return ::openat(directory_.get(), "..", directory_flags); });
    // A parent that we may not read cannot be synced alone, but its whole file system can.
    const int result = parent ? ::fsync(parent.get()) : ::syncfs(directory_.get());
    if (result != 0) fail_system(errno, path_, "sync the parent directory");
  }

  [[nodiscard]] Lines* lines() const override { return lines_.get(); }
  [[nodiscard]] std::uint64_t tear_bytes() const override { return has_sectors_ ? sector_bytes : line_bytes; }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + "/" + name; }

  std::unique_ptr<File> open_with(const std::string& name, int flags) {
    // O_NONBLOCK: a FIFO in a file's place must not hang the open.
    Descriptor descriptor([&] {
      return ::openat(directory_.get(), name.c_str(), flags | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
    });
    const int error_number = errno;
    if (!descriptor && error_number == ENOENT && (flags & O_CREAT) == 0) return nullptr;
    if (!descriptor && error_number == EROFS) {
      fail(ErrorCode::readonly, "{} is on a read-only file system. Open it with the option readonly", path_);
    }
    if (!descriptor && error_number != EISDIR) fail_system(error_number, path_of(name), "open");
    struct stat status{};
    if (!descriptor || ::fstat(descriptor.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
      fail(ErrorCode::not_a_heap, "{} is not a heap: {} is not a regular file", path_, path_of(name));
    }
    auto file = std::make_unique<PosixFile>(path_of(name), std::move(descriptor), sharing_);
    if (!has_sectors_) return dax::make_dax_file(std::move(file), lines_);
    return file;
  }

  std::string path_;
  Descriptor directory_;
  Sharing sharing_;
  std::shared_ptr<Lines> lines_;
  bool has_sectors_;
};

std::optional<std::string_view> network_file_system_name(std::uint32_t type) {
  constexpr std::array<std::pair<std::uint32_t, std::string_view>, 12> known = {{{0x6969, "NFS"},
                                                                                 {0x517b, "SMB"},
                                                                                 {0xff534d42, "CIFS"},
                                                                                 {0xfe534d42, "SMB2"},
                                                                                 {0x01021997, "9P"},
                                                                                 {0x00c36400, "Ceph"},
                                                                                 {0x5346414f, "AFS"},
                                                                                 {0x6b414653, "AFS"},
                                                                                 {0x73757245, "Coda"},
                                                                                 {0x564c, "NCP"},
                                                                                 {0x0bd00bd0, "Lustre"},
                                                                                 {0x47504653, "GPFS"}}};
  for (const auto& [magic, name] : known) {
    if (magic == type) return name;
  }
  return std::nullopt;
}

void refuse_network_file_system(const std::string& path, const Descriptor& directory) {
  struct statfs status{};
  if (::fstatfs(directory.get(), &status) != 0) fail_system(errno, path, "identify the file system");
  if (const auto name = network_file_system_name(static_cast<std::uint32_t>(status.f_type))) {
    fail(ErrorCode::unsupported,
         "{} is on a network file system ({}), whose locks and syncs may not hold. Use a local disk, or "
         "insist with the option network_fs=on",
         path, *name);
  }
}

}  // namespace

std::unique_ptr<Medium> open_file_medium(const std::filesystem::path& path, const Options& options,
                                         Sharing sharing, std::shared_ptr<Lines> lines) {
  std::string name = path.string();
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  if (name.empty() || name.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, "a heap's path must not be empty or hold a zero byte");
  }
  const auto open_directory = [&] { return ::open(name.c_str(), directory_flags); };
  Descriptor directory(open_directory);
  if (!directory && errno == ENOENT) {
    if (options.readonly || !options.create) fail(ErrorCode::not_found, "{}: no such heap", name);
    if (::mkdir(name.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      if (errno != ENOENT) fail_system(errno, name, "create the heap's directory");
      fail(ErrorCode::not_found, "{}: cannot create the heap: its parent directory does not exist", name);
    }
    directory = Descriptor(open_directory);
  }
  if (!directory) {
    if (errno != ENOTDIR) fail_system(errno, name, "open the heap's directory");
    fail(ErrorCode::not_a_heap, "{} is not a heap: a heap is a directory, and this is a file", name);
  }
  if (!options.network_fs) refuse_network_file_system(name, directory);
  const bool has_sectors = !lines || options.medium == Options::Medium::sim;
  return std::make_unique<FileMedium>(std::move(name), std::move(directory), sharing, std::move(lines),
                                      has_sectors);
}

void sync_file_system(const std::string& directory) {
  const Descriptor opened([&] { return ::open(directory.c_str(), directory_flags); });
  if (!opened || ::syncfs(opened.get()) != 0) fail_system(errno, directory, "sync its file system");
}

}  // namespace perdure
