#include "containers/hash_map/walk.hpp"

#include <perdure/hash_map.hpp>

#include <mutex>

#include "base/error.hpp"
#include "containers/hash_map/resize.hpp"
#include "containers/lifetime.hpp"

namespace perdure::hash_map {
namespace {

class Verifier {
 public:
  Verifier(detail::BlockCensus& census, const Header& header) : census_(census), header_(header) {}

  void run() {
    const Directory directory = header_.directory.load();
    require(directory.depth() <= Directory::max_depth, "has an impossible depth");
    memory_bytes_ += census_.claim(directory.block(), Directory::stored_bytes(directory.depth()), owner);
    const auto* const entries = &stored<Directory::Entry>(directory.block());
    for (std::uint64_t index = 0; index < directory.entry_count();) {
      const Offset offset = entries[index].load();
      const Segment& segment = claim_segment(offset);
      const HashRange range = segment.range;
      require(range.depth <= directory.depth() && (range.first & (~Hash{0} >> range.depth)) == 0 &&
                  directory.index_of(range.first) == index && segment.is_merged == 0,
              "has a segment in the wrong place");
      for (; index <= directory.index_of(range.last()); ++index) {
        require(entries[index].load() == offset, "has a directory that disagrees with a segment");
      }
      if (range.depth == directory.depth()) ++deepest_count_;
      check_keys(segment);
    }
    require(segment_count_ == header_.segment_count && deepest_count_ == header_.deepest_count,
            "miscounts its segments");
    require(memory_bytes_ == header_.memory_bytes.sum(), "miscounts its memory");
    if (key_count_ != header_.size.sum()) {
      census_.fault(format_text("{} counts {} keys, but holds {}", owner, header_.size.sum(), key_count_));
    }
  }

 private:
  static constexpr std::string_view owner = "a hash map";

  void require(bool holds, std::string_view fault) const {
    if (!holds) census_.fault(format_text("{} {}", owner, fault));
  }

  template <class T>
  [[nodiscard]] const T& stored(Offset offset) const {
    return *reinterpret_cast<const T*>(census_.base() + offset);
  }

  const Segment& claim_segment(Offset offset) {
    memory_bytes_ += census_.claim(offset, sizeof(Segment), owner);
    require(offset % alignof(Segment) == 0, "has a misaligned segment");
    ++segment_count_;
    auto& segment = *reinterpret_cast<Segment*>(census_.base() + offset);
    // No crash stores this opening's token, and a reader would wait for such a lock for ever.
    require(std::unique_lock(segment.lock, std::try_to_lock).owns_lock(),
            "has a lock that is never released");
    return segment;
  }

  void check_keys(const Segment& segment) {
    std::uint32_t count = 0;
    for (const Slot slot : segment.slots) {
      if (!slot) continue;
      check_record(segment, slot);
      ++count;
    }
    require(count == segment.key_count && count <= max_keys, "has a segment that miscounts its keys");
    key_count_ += count;
    for (std::uint32_t index = 0; index < Segment::slot_count; ++index) {
      if (segment.slots[index]) check_probing(segment, index);
    }
  }

  void check_record(const Segment& segment, Slot slot) {
    const std::uint64_t room_bytes = census_.claim(slot.record(), sizeof(Record), owner);
    memory_bytes_ += room_bytes;
    const auto& record = stored<Record>(slot.record());
    require(record.key_bytes <= HashMap::max_key_bytes && record.value_bytes <= HashMap::max_value_bytes &&
                detail::block_bytes_for(record.stored_bytes()) == room_bytes,
            "has a record that does not fit its block");
    const Hash hash = hash_of(header_, record.key());
    require(segment.owns(hash) && Slot::tag_of(hash) == slot.tag(), "has a key under the wrong hash");
  }

  void check_probing(const Segment& segment, std::uint32_t index) const {
    const Slot slot = segment.slots[index];
    for (std::uint32_t at = Segment::home_of(slot.tag()); at != index; at = Segment::after(at)) {
      const Slot earlier = segment.slots[at];
      require(static_cast<bool>(earlier), "has a key that a search would not reach");
      require(earlier.tag() != slot.tag() ||
                  stored<Record>(earlier.record()).key() != stored<Record>(slot.record()).key(),
              "holds a key twice");
    }
  }

  detail::BlockCensus& census_;
  const Header& header_;
  std::uint64_t key_count_ = 0;
  std::uint64_t segment_count_ = 0;
  std::uint64_t deepest_count_ = 0;
  std::uint64_t memory_bytes_ = 0;
};

}  // namespace

std::vector<Offset> list_blocks(const Table& table) {
  std::vector<Offset> blocks = {table.directory().block()};
  Hash cursor = 0;
  do {
    const Segment& segment = table.segment_for(cursor);
    blocks.push_back(table.core().region().offset_of(&segment));
    for (const Slot slot : segment.slots) {
      if (!slot) continue;
      table.core().loader().require(slot.record());
      blocks.push_back(slot.record());
    }
    cursor = segment.range.last() + 1;
  } while (cursor != 0);
  return blocks;
}

void verify(detail::BlockCensus& census, Offset header, std::uint64_t header_bytes) {
  const auto& map = detail::header_to_verify<Header>(census, header, header_bytes);
  Verifier(census, map).run();
}

}  // namespace perdure::hash_map
