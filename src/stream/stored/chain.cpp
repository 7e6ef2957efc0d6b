#include "stream/stored/chain.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "stream/descriptions.hpp"

namespace perdure::stream {

Chain::Chain(std::shared_ptr<File> file, const std::optional<Uuid>& owner)
    : file_(std::move(file)), header_(SegmentHeader::read(*file_, owner)) {}

bool Chain::try_reach(std::int64_t version) {
  while (last_version() < version) {
    if (!read_next()) return false;
  }
  return true;
}

void Chain::reach(std::int64_t version) {
  if (!try_reach(version)) {
    fail_damaged(path(), format_text("it is cut short in version {}", last_version() + 1));
  }
}

std::optional<log::RecordHeader> Chain::read_record(std::uint64_t offset, std::uint32_t part,
                                                    std::vector<std::byte>& payloads) const {
  const std::int64_t version = last_version() + 1;
  const auto require = [&](bool is_whole) {
    if (is_whole) return;
    fail_damaged(path(), format_text("the record at byte {} fails its checksum, and version {} was durable",
                                     offset, version));
  };
  log::RecordHeader record;
  if (file_->read(offset, mutable_bytes_of(record)) != sizeof record) return std::nullopt;
  require(log::is_intact(record, header_.identity.owner.seed(header_.number, offset)) &&
          record.batch == static_cast<std::uint64_t>(version) && record.part == part);
  payloads.resize(payloads.size() + record.payload_bytes);
  const MutableBytes payload = MutableBytes(payloads).last(record.payload_bytes);
  if (file_->read(offset + sizeof record, payload) != payload.size()) return std::nullopt;
  require(checksum(payload) == record.payload_checksum);
  return record;
}

bool Chain::read_next() {
  const std::uint64_t start = versions_.empty() ? SegmentHeader::first_offset : versions_.back().end;
  std::vector<std::byte> payloads;
  std::optional<log::RecordHeader> record = read_record(start, 0, payloads);
  if (!record) return false;
  const std::uint64_t generation = record->generation;
  Decoder opening(payloads, path());
  // Else it is what a rewind dropped, and happens to start where the new version before it ends.
  if (!versions_.empty() && generation < versions_.back().origin.generation) opening.refuse();
  const BatchExtent extent{opening.word(), opening.word()};
  if (extent.table_offset <= start || extent.index_offset < extent.table_offset ||
      extent.index_offset % sector_bytes != 0 || extent.index_offset >> 62 != 0) {
    opening.refuse();
  }
  payloads.clear();
  std::uint64_t end = extent.index_offset;
  do {
    record = read_record(end, record->part + 1, payloads);
    if (!record) return false;
    if (record->generation != generation) opening.refuse();
    end += log::record_bytes(record->payload_bytes);
  } while (record->ends_batch == 0);

  Decoder index(payloads, path());
  VersionInfo info{.version = last_version() + 1, .stored_bytes = end - start};
  const Origin origin{generation, index.word()};
  info.timeline = origin.timeline;
  info.time += std::chrono::nanoseconds(static_cast<std::int64_t>(index.word()));
  info.attributes = decode_attributes(index);
  // Apart at first, so that a malformed index changes nothing.
  std::vector<std::pair<std::string_view, std::shared_ptr<const Layer>>> added;
  const std::uint64_t seed = block_seed(header_, generation);
  while (!index.is_at_end()) {
    const std::string_view name = index.text();
    if (name.empty() || (!added.empty() && name <= added.back().first)) index.refuse();
    Layer layer{info.version, decode_entry(index, start, extent), extent.table_offset, seed};
    if (layer.entry.change == Change::some_blocks) {
      const auto history = histories_.find(name);
      if (history == histories_.end()) index.refuse();
      const Entry& before = history->second.back()->entry;
      if (before.change == Change::removal || before.layout.size_bytes() != layer.entry.layout.size_bytes()) {
        index.refuse();
      }
    }
    added.emplace_back(name, std::make_shared<Layer>(std::move(layer)));
  }
  for (auto& [name, layer] : added) histories_[std::string(name)].push_back(std::move(layer));
  versions_.push_back({std::move(info), origin, end});
  return true;
}

std::optional<StoredArray> Chain::find(std::string_view name, std::int64_t version) const {
  const auto found = histories_.find(name);
  if (found == histories_.end()) return std::nullopt;
  const auto& history = found->second;
  auto layer = std::ranges::upper_bound(history, version, {}, [](const auto& each) { return each->version; });
  if (layer == history.begin() || layer[-1]->entry.change == Change::removal) return std::nullopt;
  StoredArray array{found->first, file_, {}};
  do {
    array.layers.push_back(*--layer);
  } while ((*layer)->entry.change != Change::whole);
  return array;
}

StoredVersion Chain::all_of(std::int64_t version) const {
  StoredVersion stored{at(version).info, at(version).origin, {}};
  for (const auto& [name, history] : histories_) {
    if (auto array = find(name, version)) stored.arrays.push_back(std::move(*array));
  }
  return stored;
}

void Chain::check(std::int64_t version, detail::FunctionRef<void(std::uint64_t)> on_checked) const {
  for (const auto& [name, history] : histories_) {
    const auto layer =
        std::ranges::lower_bound(history, version, {}, [](const auto& each) { return each->version; });
    if (layer == history.end() || (*layer)->version != version) continue;
    StoredArray{name, file_, {*layer}}.check_newest_layer(on_checked);
  }
}

}  // namespace perdure::stream
