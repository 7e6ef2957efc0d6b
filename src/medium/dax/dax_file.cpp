// Crash invariants:
//  1. A write through a mapping fences before it returns. A fence covers only its own thread, and the sync
//     may come from another, so the write cannot leave that to it.
//  2. A change through the kernel is counted when it ends, and a sync that finds one uncovered asks the
//     kernel. What an earlier process left unsynced counts as one.
//  3. Only allocated space is written through a mapping, so a full disk raises no signal.

#include "medium/dax/dax_file.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "medium/dax/instructions.hpp"
#include "medium/file_window.hpp"

namespace perdure::dax {
namespace {

/// Counts a change even if it throws, since part of it may have happened.
class KernelChange {
 public:
  explicit KernelChange(std::atomic<std::uint64_t>& count) : count_(count) {}
  KernelChange(const KernelChange&) = delete;
  KernelChange& operator=(const KernelChange&) = delete;
  ~KernelChange() { ++count_; }

 private:
  std::atomic<std::uint64_t>& count_;
};

class DaxFile final : public File {
 public:
  DaxFile(std::unique_ptr<PosixFile> plain, std::shared_ptr<Lines> lines)
      : plain_(std::move(plain)), lines_(std::move(lines)) {}

  [[nodiscard]] const std::string& path() const override { return plain_->path(); }
  [[nodiscard]] std::uint64_t size() const override { return plain_->size(); }
  std::size_t read(std::uint64_t offset, MutableBytes into) const override {
    return plain_->read(offset, into);
  }

  std::size_t write_some(std::uint64_t offset, Bytes bytes) override {
    if (bytes.size() == pair_bytes && offset % pair_bytes == 0) {
      write_pair(offset, bytes);
      return bytes.size();
    }
    if (is_prepared(offset, bytes.size())) {
      copy_durably(memory_ + offset, bytes);
      return bytes.size();
    }
    const KernelChange change(kernel_changes_);
    return plain_->write_some(offset, bytes);
  }

  void zero(std::uint64_t offset, std::uint64_t length) override {
    // A prepared range keeps its space: a hole in it could not be filled again without the risk of a signal.
    const std::uint64_t end = offset + length;
    const std::uint64_t kept_start = std::clamp(prepared_start_.load(), offset, end);
    const std::uint64_t kept_end = std::clamp(prepared_end_.load(), kept_start, end);
    static constexpr std::array<std::byte, block_bytes> zeros{};
    for (std::uint64_t at = kept_start; at < kept_end; at += zeros.size()) {
      copy_durably(memory_ + at, Bytes(zeros).first(std::min<std::uint64_t>(zeros.size(), kept_end - at)));
    }
    const KernelChange change(kernel_changes_);
    if (offset < kept_start) plain_->zero(offset, kept_start - offset);
    if (kept_end < end) plain_->zero(kept_end, end - kept_end);
  }

  void resize(std::uint64_t size_bytes) override {
    const std::lock_guard lock(preparing_);
    const KernelChange change(kernel_changes_);
    prepared_end_ = std::min(prepared_end_.load(), size_bytes);
    plain_->resize(size_bytes);
  }

  void start_writeback(std::uint64_t offset, std::uint64_t length) override {
    if (!is_prepared(offset, length)) plain_->start_writeback(offset, length);
  }

  void prepare_for_appends(std::uint64_t offset, std::uint64_t length) override {
    const std::lock_guard lock(preparing_);
    try {
      extend_prepared_range(offset, length);
    } catch (const Error&) {
      // Writes to the range go through the kernel, which reports the trouble if it lasts.
      return;
    }
  }

  void sync_from(CallSite site) override {
    const std::uint64_t changes = kernel_changes_;
    if (synced_changes_ >= changes) return;
    plain_->sync(site);
    // A slower sync may set this back, which costs only one more.
    synced_changes_ = changes;
  }

  std::unique_ptr<Window> map(std::uint64_t offset, std::uint64_t size_bytes, std::uintptr_t address,
                              Access access) override {
    return plain_->map(offset, size_bytes, address, access);
  }

  bool try_lock(LockRange range, Access access) override { return plain_->try_lock(range, access); }
  void unlock(LockRange range) override { plain_->unlock(range); }
  [[nodiscard]] std::optional<LockRange> find_lock(LockRange range) const override {
    return plain_->find_lock(range);
  }

 private:
  [[nodiscard]] bool is_prepared(std::uint64_t offset, std::uint64_t length) const {
    const std::uint64_t end = prepared_end_;
    return offset < end && length <= end - offset && offset >= prepared_start_;
  }

  // There is one range, which grows to take in each request and any gap before it.
  void extend_prepared_range(std::uint64_t offset, std::uint64_t length) {
    const std::uint64_t file_bytes = plain_->size();
    if (offset >= file_bytes || length == 0) return;
    if (!window_) {
      window_ = plain_->map_unallocated(0, align_up(file_bytes, page_bytes()));
      memory_ = window_->bytes().data();
    }
    const std::uint64_t start = align_down(offset, page_bytes());
    const std::uint64_t wanted_end = align_up(offset + std::min(length, file_bytes), page_bytes());
    const std::uint64_t end = std::min({wanted_end, file_bytes, window_->bytes().size()});
    if (start >= end) return;
    if (prepared_start_ >= prepared_end_) {
      prepared_end_ = 0;
      make_writable(start, end);
      prepared_start_ = start;
      prepared_end_ = end;
    }
    if (start < prepared_start_) {
      make_writable(start, prepared_start_);
      prepared_start_ = start;
    }
    if (end > prepared_end_) {
      make_writable(align_down(prepared_end_, page_bytes()), end);
      prepared_end_ = end;
    }
  }

  void make_writable(std::uint64_t start, std::uint64_t end) {
    plain_->allocate(start, end - start);
    fault_in({memory_ + start, end - start}, path());
  }

  void copy_durably(std::byte* destination, Bytes bytes) {
    const auto copy_part_of_line = [&](std::size_t at, std::size_t size_bytes) {
      if (size_bytes == 0) return;
      std::memcpy(destination + at, bytes.data() + at, size_bytes);
      lines_->write_back({destination + at, size_bytes});
    };
    const auto address = reinterpret_cast<std::uintptr_t>(destination);
    const std::size_t head = std::min(align_up(address, line_bytes) - address, bytes.size());
    const std::size_t body = align_down(bytes.size() - head, line_bytes);
    copy_part_of_line(0, head);
    lines_->stream(destination + head, bytes.subspan(head, body));
    copy_part_of_line(head + body, bytes.size() - head - body);
    lines_->fence();
  }

  // The kernel copies to persistent memory a word at a time, and a power cut can fall between two.
  void write_pair(std::uint64_t offset, Bytes pair) {
    const KernelChange change(kernel_changes_);
    const std::uint64_t page_offset = align_down(offset, page_bytes());
    const std::unique_ptr<Window> page = plain_->map_unallocated(page_offset, page_bytes());
    plain_->allocate(offset, pair.size());
    fault_in(page->bytes(), path());
    std::byte* const destination = page->bytes().data() + (offset - page_offset);
    store_pair(destination, pair.data());
    lines_->write_back({destination, pair.size()});
    lines_->fence();
  }

  std::unique_ptr<PosixFile> plain_;
  std::shared_ptr<Lines> lines_;
  std::atomic<std::uint64_t> kernel_changes_ = 1;
  std::atomic<std::uint64_t> synced_changes_ = 0;

  std::mutex preparing_;
  std::unique_ptr<Window> window_;  ///< The whole file, as long as it was when it was first prepared.
  std::byte* memory_ = nullptr;     ///< The window's start. `prepared_end_` publishes it.
  std::atomic<std::uint64_t> prepared_start_ = 0;
  std::atomic<std::uint64_t> prepared_end_ = 0;
};

}  // namespace

std::unique_ptr<File> make_dax_file(std::unique_ptr<PosixFile> plain, std::shared_ptr<Lines> lines) {
  return std::make_unique<DaxFile>(std::move(plain), std::move(lines));
}

}  // namespace perdure::dax
