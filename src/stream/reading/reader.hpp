#pragma once

// Why a reader never sees a segment being recycled: it locks segments first, and reads the anchor second. The
// writer moves the anchor past a segment first, and looks for locks second. So one of them sees the other.

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "stream/reading/bell.hpp"
#include "stream/reading/view_lock.hpp"
#include "stream/source.hpp"
#include "stream/stored/catalog.hpp"

namespace perdure::stream {

/// A rank's versions, from its files, beside its writer or not.
class Reader final : public Source {
 public:
  /// Waits up to `options.lock_wait` for the store to appear.
  static std::unique_ptr<Reader> open(const std::filesystem::path& store, int rank, Options options);

  Reader(std::unique_ptr<Medium> medium, std::unique_ptr<Catalog> catalog);

  std::int64_t latest() override;
  StoreStatus status() override;
  VersionInfo describe(std::int64_t version) override;
  ArrayLayout layout(std::string_view name, std::int64_t version) override;
  void get(std::string_view name, std::int64_t version, MutableBytes out) override;
  void read(std::string_view name, std::int64_t version, std::uint64_t offset_bytes,
            MutableBytes out) override;
  ArrayView view(std::string_view name, std::int64_t version) override;
  StoreEvent wait(std::int64_t after, std::optional<Clock::time_point> deadline) override;
  void interrupt() override;
  void release() override;

  /// Its locks keep segments from the writer.
  using Pin = std::shared_ptr<File>;

  template <class T>
  struct Pinned {
    T stored;
    Pin pin;
    std::uint64_t segment = 0;
  };
  Pinned<StoredVersion> pin_version(std::int64_t version);
  Pinned<StoredArray> pin_array(std::string_view name, std::int64_t version);

  StoreReport verify(Store::Progress progress);

 private:
  /// Versions that stay readable here, even when the store no longer keeps them.
  struct Hold {
    Pin pin;
    std::uint64_t first_segment = 0;
    std::int64_t first_version = 0;
    std::int64_t last_version = 0;
  };
  class Look;
  /// Runs `body` under the mutex and a `Look`, and again if a rewind gets in its way.
  template <class Body>
  auto looking(Body body);

  // These need a `Look`.
  std::shared_ptr<Chain> chain_of(std::int64_t version);
  Pin pin_segment(std::uint64_t segment);
  void follow_from(std::int64_t version);
  void void_stale_holds();

  std::optional<StoreEvent> news_after(std::int64_t after);

  std::unique_ptr<Medium> medium_;
  std::string anchor_path_;
  Descriptor interrupts_;

  std::mutex mutex_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<File> locks_;
  std::map<std::uint64_t, std::weak_ptr<File>> pins_;
  std::map<std::uint64_t, std::weak_ptr<const ViewLock>> view_locks_;
  std::optional<Hold> latest_;
  std::optional<Hold> followed_;
  std::uint64_t generation_;
  std::optional<std::int64_t> untold_rewind_;
  std::vector<std::unique_ptr<Bell>> idle_bells_;
};

}  // namespace perdure::stream
