#pragma once

// The only code that makes bytes durable, and the one seam at which tests inject faults.
//
// What everything above may assume of a power cut:
//  1. A file's content and length are as written once `File::sync` has returned.
//  2. Until then each 512-byte sector holds some content that it has had since the last sync, whatever
//     its neighbours hold, and the length is any that the file has had since.
//  3. A creation, removal or rename is sure to last only once `Medium::sync` has returned. A rename
//     happens whole or not at all.
//  4. After a failed sync, reads may return bytes that never reach the disk unless written again.
//
// Persistent memory has no sectors, and rule 2 is weaker there. Writes to different lines never disturb
// each other, but one that is cut short may leave any mixture of old and new aligned 8-byte words. The
// exception is a write of exactly 16 aligned bytes, which happens whole or not at all.

#include <perdure/options.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "medium/lines.hpp"

namespace perdure {

enum class Access { read, write };

/// Bytes of a file's lock space, which has nothing to do with its content.
struct LockRange {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
};

/// An open file. Any thread may call any member. Failures throw `Error`, naming the file.
class File {
 public:
  File() = default;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File() = default;

  [[nodiscard]] virtual const std::string& path() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Returns how many bytes it read, which is fewer than asked only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, MutableBytes into) const = 0;

  /// Writes all of `bytes`. If it throws, a prefix that ends at a sector boundary may have been written.
  void write(std::uint64_t offset, Bytes bytes);
  /// Writes at least one byte, and returns how many.
  virtual std::size_t write_some(std::uint64_t offset, Bytes bytes) = 0;
  /// As `write`, but past the page cache where that can be done. The place, the size and the memory are
  /// aligned to `block_bytes`. No other kind of write to the file may be under way.
  virtual void write_direct(std::uint64_t offset, Bytes blocks) { write(offset, blocks); }
  /// Makes a range read as zeros, and frees its space if it can: not once the file has been mapped
  /// for writing. The file's length stays.
  virtual void zero(std::uint64_t offset, std::uint64_t length) = 0;
  virtual void resize(std::uint64_t size_bytes) = 0;

  /// A hint to start writing a range to the disk, so that a later sync has less to wait for.
  virtual void start_writeback(std::uint64_t offset, std::uint64_t length) = 0;
  /// A hint that a range within the file's final length will be filled by small writes, each synced. On
  /// persistent memory it allocates and maps the range: a write there and its sync then cost one fence and
  /// no system call. It is slow, and may run beside writes. It changes no content and reports no failure.
  virtual void prepare_for_appends(std::uint64_t /*offset*/, std::uint64_t /*length*/) {}
  void sync(CallSite site = CallSite::current()) { sync_from(site); }
  virtual void sync_from(CallSite site) = 0;

  /// Maps a range of whole pages at `address`, or anywhere if that is 0. Null if the address is taken.
  /// A forked child does not get the mapping.
  ///
  /// With `Access::write`, on a medium that has `lines`, stores reach the file. It first lengthens the file
  /// and allocates the range, durably, so that a full disk is an error here and never a signal later.
  /// With `Access::read`, on any medium, the file reaches the last page, and stores stay in this process.
  [[nodiscard]] virtual std::unique_ptr<Window> map(std::uint64_t offset, std::uint64_t size_bytes,
                                                    std::uintptr_t address, Access access);

  // Locks belong to this object, not to its process, and end with it. `Access::read` ones are shared.
  virtual bool try_lock(LockRange range, Access access) = 0;
  virtual void unlock(LockRange range) = 0;
  /// The whole of some lock that another `File` holds within `range`.
  [[nodiscard]] virtual std::optional<LockRange> find_lock(LockRange range) const = 0;
};

/// A directory of files. Any thread may call any member.
class Medium {
 public:
  Medium() = default;
  Medium(const Medium&) = delete;
  Medium& operator=(const Medium&) = delete;
  virtual ~Medium() = default;

  [[nodiscard]] virtual const std::string& path() const = 0;
  [[nodiscard]] virtual std::vector<std::string> list() const = 0;

  /// Null if there is no such file.
  [[nodiscard]] virtual std::unique_ptr<File> open(std::string_view name, Access access) = 0;
  /// Opens for writing, and first creates an empty file, private to its owner, if there is none.
  [[nodiscard]] virtual std::unique_ptr<File> open_or_create(std::string_view name) = 0;
  virtual void rename(std::string_view from, std::string_view to) = 0;
  /// Does nothing if there is no such file. Those who have it open can go on reading it.
  virtual void remove(std::string_view name) = 0;

  /// Makes the directory's names durable.
  void sync(CallSite site = CallSite::current()) { sync_from(site); }
  virtual void sync_from(CallSite site) = 0;
  /// Makes the directory's own name durable.
  void sync_parent(CallSite site = CallSite::current()) { sync_parent_from(site); }
  virtual void sync_parent_from(CallSite site) = 0;

  /// Null unless this medium can map files for writing. It lasts as long as the medium.
  [[nodiscard]] virtual Lines* lines() const { return nullptr; }
  /// The unit that a write can be given to itself, so that a power cut during it harms no neighbour. It is
  /// `line_bytes` on persistent memory.
  [[nodiscard]] virtual std::uint64_t tear_bytes() const { return sector_bytes; }

  /// True while a crash test records. The engine then asks `wants_checkpoint` between outermost sections,
  /// so that a change which is split over two of them shows without luck.
  [[nodiscard]] virtual bool explores_crashes() const { return false; }
  virtual bool wants_checkpoint() { return false; }
};

/// Opens the directory at `path` on the medium that `options` name. Creates it, but not its parents, if
/// they allow that.
std::unique_ptr<Medium> open_medium(const std::filesystem::path& path, const Options& options);
/// The same, even while a crash test records. `sim` is then `file` with emulated lines, and `sim-dax` is
/// `dax-emulated`.
std::unique_ptr<Medium> open_unrecorded_medium(const std::filesystem::path& path, const Options& options);

/// Makes all durable that has been written to the file system of this directory, by anyone.
void sync_file_system(const std::string& directory);

}  // namespace perdure
