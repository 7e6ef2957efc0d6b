#include "heap/replication.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "heap/access.hpp"
#include "heap/core.hpp"

namespace perdure::detail {
namespace {

/// The staged files of a directory, under the names that they will have.
class StagingMedium final : public Medium {
 public:
  explicit StagingMedium(Medium& whole) : whole_(whole) {}

  [[nodiscard]] const std::string& path() const override { return whole_.path(); }
  [[nodiscard]] std::vector<std::string> list() const override {
    std::vector<std::string> names;
    for (const std::string& name : whole_.list()) {
      if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
    }
    return names;
  }
  std::unique_ptr<File> open(std::string_view name, Access access) override {
    return whole_.open(staged(name), access);
  }
  std::unique_ptr<File> open_or_create(std::string_view name) override {
    return whole_.open_or_create(staged(name));
  }
  void rename(std::string_view from, std::string_view to) override {
    whole_.rename(staged(from), staged(to));
  }
  void remove(std::string_view name) override { whole_.remove(staged(name)); }
  void sync_from(CallSite site) override { whole_.sync_from(site); }
  void sync_parent_from(CallSite site) override { whole_.sync_parent_from(site); }
  [[nodiscard]] Lines* lines() const override { return whole_.lines(); }
  [[nodiscard]] std::uint64_t tear_bytes() const override { return whole_.tear_bytes(); }

 private:
  static constexpr std::string_view prefix = HeapDirectory::staged_prefix;
  static std::string staged(std::string_view name) { return std::string(prefix).append(name); }

  Medium& whole_;
};

/// Throws if there is no heap.
HeapDirectory directory_for_reading(const std::filesystem::path& path, Options options) {
  options.readonly = true;
  return {path, options, HeapDirectory::Existing::open, [](Medium&, const Uuid&) {}};
}

}  // namespace

struct HeapSource::Parts {
  Parts(const std::filesystem::path& path, const Options& options)
      : directory(directory_for_reading(path, options)),
        snapshot(checkpoint::Snapshot::open_as_reader(directory)) {}

  HeapDirectory directory;
  checkpoint::Snapshot snapshot;
  Mapping buffer{chunk_bytes};
  std::uint64_t used_bytes = 0;
};

HeapSource::HeapSource(const std::filesystem::path& path, const Options& options)
    : parts_(std::make_unique<Parts>(path, options)) {}

HeapSource::~HeapSource() = default;

checkpoint::Outline HeapSource::outline() const { return parts_->snapshot.outline(); }

Bytes HeapSource::read_chunk(std::uint64_t chunk) {
  const MutableBytes memory = parts_->buffer.bytes();
  std::ranges::fill(memory.first(parts_->used_bytes), std::byte{0});
  parts_->used_bytes = chunk_bytes;  // If the read fails, any of it may have been touched.
  parts_->used_bytes = parts_->snapshot.read_chunk(chunk, memory).used_bytes;
  return memory.first(parts_->used_bytes);
}

void stage_replacement(const std::filesystem::path& path, const Options& options,
                       const checkpoint::Outline& outline, checkpoint::FillChunk fill) {
  if (!is_possible_placement(outline.address, outline.max_size_bytes) || outline.chunk_count > max_chunks) {
    fail(ErrorCode::damaged, "{}: the copy that is to replace it has an impossible address or size",
         path.string());
  }
  drop_replacement(path, options);
  const Uuid owner = directory_for_reading(path, options).uuid();
  const std::unique_ptr<Medium> medium = open_medium(path, options);
  StagingMedium staging(*medium);
  checkpoint::Snapshot::create_copy(staging, owner, outline, fill);
}

void commit_replacement(const std::filesystem::path& path, const Options& options) {
  const std::unique_ptr<File> mark = open_medium(path, options)->open_or_create(HeapDirectory::staged_mark);
}

void drop_replacement(const std::filesystem::path& path, const Options& options) {
  HeapDirectory::drop_staged(*open_medium(path, options));
}

void abandon_changes(Heap& heap, const std::exception_ptr& cause) {
  HeapAccess::core(heap).engine().record_failure(cause);
}

}  // namespace perdure::detail
