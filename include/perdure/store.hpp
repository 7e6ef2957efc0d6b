#pragma once

#include <perdure/export.h>
#include <perdure/group.h>
#include <perdure/array_layout.hpp>
#include <perdure/detail/function_ref.hpp>
#include <perdure/error.hpp>
#include <perdure/store_options.hpp>
#include <perdure/store_status.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace perdure {

namespace stream {
class Source;
class Producer;
}  // namespace stream

/// One version of an array, whose checksums have been checked. It outlasts collection and its store.
struct ArrayView {
  ArrayLayout layout{};
  std::span<const std::byte> bytes{};
  /// Whether `bytes` are the store's own file, and not a copy.
  bool is_mapped = false;
  /// Keeps `bytes` valid.
  std::shared_ptr<const void> owner{};

  /// Throws `Error` if the elements are of another type.
  template <class T>
  [[nodiscard]] std::span<const T> as() const {
    require_type(element_type_of<T>());
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  PERDURE_API void require_type(ElementType type) const;
};

/// Named arrays in numbered versions, for one rank of a simulation. The program snapshots into it and
/// restarts from it, and other processes follow it live.
///
/// Caveats first:
/// - A snapshot is durable on return, unless the option `stage` is set. `status` then says how far it is.
/// - Nothing may write to an array during a snapshot, or that version holds some old and some new bytes.
/// - A reader that follows with `wait` stops collection at its place, until it calls `release` or ends.
/// - In a forked child, calls throw. It has its own copy of the arrays, and views stay valid.
/// - After a failed write or sync, every later snapshot fails. Open the store again.
///
/// Any thread may call any member, except that closing must come after all other use. Failures throw
/// `Error`. Versions count from 1. A name has 1 to 255 bytes, and none is zero.
class PERDURE_API Store {
 public:
  static constexpr std::size_t max_arrays = std::size_t{1} << 20;
  /// The names and values of one version's attributes, together.
  static constexpr std::size_t max_attribute_bytes = std::size_t{1} << 20;

  /// Creates or recovers the part of `rank` in the directory `path`.
  static Store open(const std::filesystem::path& path, int rank = 0, std::string_view options = {});
  static Store open(const std::filesystem::path& path, int rank, const StoreOptions& options);

  /// Collective: every rank opens its part, at the newest version that all have. If one fails, all do.
  /// `close` is collective too, and so are snapshots with `stage`. The store releases `group`, even if this
  /// throws. For MPI, see <perdure/store_mpi.h>.
  static Store open(const std::filesystem::path& path, const pd_group& group, std::string_view options = {});
  static Store open(const std::filesystem::path& path, const pd_group& group, const StoreOptions& options);

  /// A reader of the store that `perdure stream serve` offers at `HOST:PORT`.
  static Store connect(std::string_view address, int rank = 0, std::string_view options = {});
  static Store connect(std::string_view address, int rank, const StoreOptions& options);

  Store(Store&& other) noexcept;
  Store& operator=(Store&& other) noexcept;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  /// As `close`, but it cannot report a failure, and waits for no other rank. During an exception it is
  /// `abandon`.
  ~Store();

  /// Finishes what is staged or being archived, and tells readers that the writer has finished. It takes no
  /// snapshot. The store is closed even if this throws.
  void close();
  /// For a program that is failing. It waits for no other rank, and readers learn that the writer has died.
  void abandon() noexcept;

  // Writing. A version holds every array of the one before, until `remove`.

  /// Memory for an array, which holds its content in the latest version, or else zeros. It is aligned to a
  /// page, and lasts until `remove` or `close`. Throws if the array was stored with another layout.
  std::span<std::byte> create(std::string_view name, const ArrayLayout& layout);

  template <class T>
  std::span<T> array(std::string_view name, Shape shape, Shape global_offset = {}, Shape global_shape = {}) {
    const std::span<std::byte> memory = create(
        name, {element_type_of<T>(), std::move(shape), std::move(global_offset), std::move(global_shape)});
    return {reinterpret_cast<T*>(memory.data()), memory.size() / sizeof(T)};
  }

  /// Keeps the memory that `create` gave valid, past `remove` and `close`.
  [[nodiscard]] std::shared_ptr<void> share(std::string_view name) const;

  /// As `create`, for memory that the program owns, and keeps until `remove` or `close`. If the latest
  /// version has the array, it is read into that memory, and the result is true.
  bool attach(std::string_view name, const ArrayLayout& layout, std::span<std::byte> memory);

  /// Leaves the array out of later versions. The name may then be used with any layout.
  void remove(std::string_view name);

  /// Stores all arrays, atomically. Returns the new version.
  std::int64_t snapshot(const Attributes& attributes = {});
  /// Makes a version in which only this array has changed.
  std::int64_t put(std::string_view name, const Attributes& attributes = {});
  /// The same, for an array that needs no memory of its own: `bytes` are used only during the call.
  std::int64_t put(std::string_view name, const ArrayLayout& layout, std::span<const std::byte> bytes,
                   const Attributes& attributes = {});

  /// A hint that the array will not change before the next snapshot, so that it can be written meanwhile.
  /// A wrong one costs only time. It needs no option.
  void finished_with(std::string_view name);

  /// Returns when every snapshot so far is durable.
  void sync();

  // Reading.

  /// The newest durable version, or 0. That version stays readable to this reader until the next call.
  std::int64_t latest();
  [[nodiscard]] StoreStatus status() const;
  [[nodiscard]] VersionInfo describe(std::int64_t version) const;
  [[nodiscard]] ArrayLayout layout(std::string_view name, std::int64_t version) const;

  /// Copies a whole array. `out` has its exact size.
  void get(std::string_view name, std::int64_t version, std::span<std::byte> out) const;
  /// Copies a part of one.
  void read(std::string_view name, std::int64_t version, std::uint64_t offset_bytes,
            std::span<std::byte> out) const;
  /// Maps the array if it has 64 KiB or more, is local, and lies in one piece. Else it copies.
  [[nodiscard]] ArrayView view(std::string_view name, std::int64_t version) const;

  /// Sleeps until there is a version above `after`, and gives the first that is kept. That one and all later
  /// ones stay readable to this reader. The writer's end is told only when no such version is left. A signal
  /// handler or `interrupt` ends the wait early, as a timeout.
  StoreEvent wait(std::int64_t after, std::optional<std::chrono::milliseconds> timeout = {});
  /// Ends another thread's `wait`, or else the next one that would sleep. A signal handler may call it.
  void interrupt();
  /// Gives up the versions that `latest` and `wait` hold.
  void release();

  // Upkeep, without an open store.

  /// The ranks that have a part in `path`, in order.
  static std::vector<int> ranks(const std::filesystem::path& path);
  /// Checks every checksum of every kept version. It works beside a writer.
  static StoreReport verify(const std::filesystem::path& path, int rank, const StoreOptions& options = {});
  using Progress = detail::FunctionRef<void(std::uint64_t checked_bytes)>;
  static StoreReport verify(const std::filesystem::path& path, int rank, const StoreOptions& options,
                            Progress progress);
  /// Drops all but the newest `options.keep` versions of a rank that has no writer, though never the newest
  /// that all ranks have. Returns the bytes freed.
  static std::uint64_t collect(const std::filesystem::path& path, int rank, const StoreOptions& options = {});

 private:
  explicit Store(std::unique_ptr<stream::Source> source);
  Store(std::unique_ptr<stream::Source> source, std::unique_ptr<stream::Producer> producer);
  [[nodiscard]] stream::Source& source() const;
  [[nodiscard]] stream::Source& source_of(std::int64_t version) const;
  [[nodiscard]] stream::Producer& producer() const;
  void end_quietly() noexcept;

  std::unique_ptr<stream::Source> source_;
  std::unique_ptr<stream::Producer> producer_;  ///< Null for a reader.
  int exceptions_at_open_ = 0;
  unsigned opened_at_depth_ = 0;
};

}  // namespace perdure
