#include "medium/sim/sim_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace perdure::sim {
namespace {

using Kind = Operation::Kind;

class SimFile final : public File {
 public:
  SimFile(std::unique_ptr<File> real, std::shared_ptr<StoreRecorder> recorder, const Operation& opening)
      : real_(std::move(real)), recorder_(std::move(recorder)), identity_(opening) {
    const std::string location = opening.directory + "/" + opening.name;
    reader_ = Descriptor([&] { return ::open(location.c_str(), O_RDONLY | O_CLOEXEC); });
    if (!reader_) fail_system(errno, location, "open");
  }

  [[nodiscard]] const std::string& path() const override { return real_->path(); }
  [[nodiscard]] std::uint64_t size() const override { return real_->size(); }
  std::size_t read(std::uint64_t offset, MutableBytes into) const override {
    return real_->read(offset, into);
  }

  std::size_t write_some(std::uint64_t offset, Bytes bytes) override {
    const std::lock_guard turn(*recorder_);
    const Fault fault = recorder_->next_fault();
    bytes = bytes.first(writable_bytes(fault, offset, bytes.size()));
    if (!bytes.empty()) {
      bytes = bytes.first(real_->write_some(offset, bytes));
      Operation operation = about_this_file(Kind::write);
      operation.offset = offset;
      operation.data.assign(bytes.begin(), bytes.end());
      recorder_->append(std::move(operation));
      recorder_->accept_change(reader_.get(), offset, bytes.size());
    }
    throw_if_stopped(fault, path(), "write");
    if (bytes.empty()) fail_system(ENOSPC, path(), "write");
    return bytes.size();
  }

  void zero(std::uint64_t offset, std::uint64_t length) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(recorder_->next_fault(), path(), "free space");
    real_->zero(offset, length);
    Operation operation = about_this_file(Kind::zero);
    operation.offset = offset;
    operation.length = length;
    recorder_->append(std::move(operation));
    recorder_->accept_change(reader_.get(), offset, length);
  }

  void resize(std::uint64_t size_bytes) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(recorder_->next_fault(), path(), "resize");
    real_->resize(size_bytes);
    Operation operation = about_this_file(Kind::resize);
    operation.length = size_bytes;
    recorder_->append(std::move(operation));
  }

  void start_writeback(std::uint64_t offset, std::uint64_t length) override {
    real_->start_writeback(offset, length);
  }

  // Not passed on: it would allocate space that a simulated full disk knows nothing of, and change no state.
  void prepare_for_appends(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

  void sync_from(CallSite site) override {
    const std::lock_guard turn(*recorder_);
    const Fault fault = recorder_->next_fault();
    Operation operation = about_this_file(Kind::sync);
    operation.site = describe_site(site);
    try {
      throw_if_stopped(fault, path(), "sync");
      real_->sync(site);
    } catch (const Error&) {
      operation.kind = Kind::failed_sync;
      if (fault != Fault::killed) recorder_->append(std::move(operation));
      throw;
    }
    recorder_->append(std::move(operation));
  }

  std::unique_ptr<Window> map(std::uint64_t offset, std::uint64_t size_bytes, std::uintptr_t address,
                              Access access) override {
    if (access == Access::read) return real_->map(offset, size_bytes, address, access);
    const std::lock_guard turn(*recorder_);
    const Fault fault = recorder_->next_fault();
    throw_if_stopped(fault, path(), "map");
    // Not by holes: space that is allocated but unwritten looks like one.
    if (fault == Fault::disk_full && offset + size_bytes > size()) fail_system(ENOSPC, path(), "map");
    std::unique_ptr<Window> window = real_->map(offset, size_bytes, address, access);
    if (!window) return nullptr;
    Operation operation = about_this_file(Kind::map);
    operation.offset = offset;
    operation.length = size_bytes;
    recorder_->append(operation);
    return recorder_->watch(std::move(window), operation, reader_.get());
  }

  bool try_lock(LockRange range, Access access) override { return real_->try_lock(range, access); }
  void unlock(LockRange range) override { real_->unlock(range); }
  [[nodiscard]] std::optional<LockRange> find_lock(LockRange range) const override {
    return real_->find_lock(range);
  }

 private:
  [[nodiscard]] Operation about_this_file(Kind kind) const {
    Operation operation = identity_;
    operation.kind = kind;
    return operation;
  }

  [[nodiscard]] std::size_t writable_bytes(Fault fault, std::uint64_t offset, std::size_t wanted) const {
    // The kernel copies page by page, so a failure never ends a write inside a sector.
    const std::size_t half = std::max(align_down(offset + wanted / 2, sector_bytes), offset) - offset;
    switch (fault) {
      case Fault::none:
        return wanted;
      case Fault::short_write:
        return half == 0 ? wanted : half;
      case Fault::io_error:
      case Fault::no_space:
        return half;
      case Fault::disk_full:
        return std::min<std::uint64_t>(wanted, allocated_bytes_from(offset));
      case Fault::killed:
        break;
    }
    return 0;
  }

  /// The distance to the first block that the real file system has not allocated.
  [[nodiscard]] std::uint64_t allocated_bytes_from(std::uint64_t offset) const {
    const auto block = static_cast<off_t>(align_down(offset, block_bytes));
    const off_t hole = std::max(block, ::lseek(reader_.get(), block, SEEK_HOLE));
    return std::max(align_up(static_cast<std::uint64_t>(hole), block_bytes), offset) - offset;
  }

  std::unique_ptr<File> real_;
  std::shared_ptr<StoreRecorder> recorder_;
  Operation identity_;
  Descriptor reader_;
};

}  // namespace

std::unique_ptr<File> make_sim_file(std::unique_ptr<File> real, std::shared_ptr<StoreRecorder> recorder,
                                    const Operation& opening) {
  return std::make_unique<SimFile>(std::move(real), std::move(recorder), opening);
}

void throw_if_stopped(Fault fault, std::string_view path, std::string_view action) {
  if (fault == Fault::io_error) fail_system(EIO, path, action);
  if (fault == Fault::no_space) fail_system(ENOSPC, path, action);
  if (fault == Fault::killed) fail_system(EOWNERDEAD, path, action);
}

std::string describe_site(CallSite site) { return format_text("{}:{}", site.file_name(), site.line()); }

}  // namespace perdure::sim
