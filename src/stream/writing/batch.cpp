#include "stream/writing/batch.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/prefetch.hpp"
#include "stream/descriptions.hpp"

namespace perdure::stream {
namespace {

/// `room` ends with the line that `block` ends in. Returns the copy's checksum.
std::uint64_t copy_block(Bytes block, MutableBytes room) {
  std::memcpy(room.data(), block.data(), block.size());
  if (room.size() > block.size()) std::memset(room.data() + block.size(), 0, room.size() - block.size());
  // Memory would be idle during the checksum. Asking for much more than this stalls the processor.
  constexpr std::uintptr_t ahead_bytes = 1536;
  const auto next = reinterpret_cast<std::uintptr_t>(block.data() + block.size());
  for (std::uintptr_t at = 0; at < ahead_bytes; at += line_bytes) {
    prefetch_line<Prefetch::to_outer_cache>(reinterpret_cast<const void*>(next + at));
  }
  return checksum(room.first(block.size()));
}

}  // namespace

Batch::Batch(Sink& sink, const SegmentHeader& segment, std::uint64_t start, std::int64_t version,
             std::uint64_t generation)
    : sink_(sink),
      segment_(segment),
      start_(start),
      end_(start + log::record_bytes(sizeof(BatchExtent))),
      version_(version),
      generation_(generation) {}

Run Batch::place(std::uint64_t first_block, std::uint64_t size_bytes) {
  const Run run{first_block, divide_up(size_bytes, block_bytes), end_, sums_.size()};
  sums_.resize(sums_.size() + run.blocks);
  end_ += align_up(size_bytes, line_bytes);
  return run;
}

void Batch::write(const Piece& piece) {
  for (std::uint64_t block = 0; block < piece.run.blocks; ++block) {
    const Bytes content = blocks_of(piece.content, block, block + 1);
    const MutableBytes room =
        sink_.claim(piece.run.offset + block * block_bytes, align_up(content.size(), line_bytes));
    sums_[piece.run.table_place + block] = copy_block(content, room);
  }
}

Write Batch::stage(const Piece& piece, MutableBytes room) {
  for (std::uint64_t block = 0; block < piece.run.blocks; ++block) {
    sums_[piece.run.table_place + block] =
        copy_block(blocks_of(piece.content, block, block + 1), blocks_of(room, block, block + 1));
  }
  return {piece.run.offset, room};
}

Run Batch::copy(const StoredArray& array) {
  const Run run = place(0, array.layout().size_bytes());
  reserve();
  array.for_each_piece([&](std::uint64_t first_block, Bytes content) {
    write({run.part(first_block, first_block + divide_up(content.size(), block_bytes)), content});
  });
  return run;
}

void Batch::start_index(std::uint64_t timeline, std::chrono::sys_time<std::chrono::nanoseconds> time,
                        const Attributes& attributes) {
  index_.word(timeline);
  index_.word(static_cast<std::uint64_t>(time.time_since_epoch().count()));
  encode(index_, attributes);
}

void Batch::frame(std::uint64_t offset, std::uint32_t part, Bytes payload, bool is_last,
                  std::vector<std::byte>& into) const {
  const auto version = static_cast<std::uint64_t>(version_);
  const std::size_t size_bytes = log::record_bytes(payload.size());
  into.resize(into.size() + size_bytes);
  const MutableBytes record = MutableBytes(into).last(size_bytes);
  std::ranges::copy(payload, record.begin() + sizeof(log::RecordHeader));
  log::frame_in_place(record,
                      {.payload_bytes = static_cast<std::uint32_t>(payload.size()),
                       .batch = version,
                       .durable_batch = version - 1,
                       .generation = generation_,
                       .part = part,
                       .ends_batch = is_last ? 1U : 0U},
                      segment_.identity.owner.seed(segment_.number, offset));
}

std::vector<Write> Batch::finish() {
  const BatchExtent extent{end_, align_up(end_ + sums_.size() * word_bytes, sector_bytes)};
  frame(start_, 0, bytes_of(extent), false, opening_);
  closing_.reserve(extent.index_offset - end_ + log::record_bytes(index_.bytes().size()));
  closing_.resize(extent.index_offset - end_);
  const std::uint64_t seed = block_seed(segment_, generation_);
  for (std::size_t place = 0; place < sums_.size(); ++place) {
    store_unaligned(closing_.data() + place * word_bytes, sums_[place] ^ seed);
  }
  std::uint32_t part = 1;
  for (Bytes rest = index_.bytes(); !rest.empty(); ++part) {
    const Bytes payload = rest.first(std::min(rest.size(), log::max_payload_bytes));
    rest = rest.subspan(payload.size());
    frame(end_ + closing_.size(), part, payload, rest.empty(), closing_);
  }
  end_ += closing_.size();
  reserve();
  return {{extent.table_offset, closing_}, {start_, opening_}};
}

void copy_version(const StoredVersion& stored, Batch& batch) {
  batch.start_index(stored.origin.timeline, stored.info.time, stored.info.attributes);
  for (const StoredArray& array : stored.arrays) {
    const Run run = batch.copy(array);
    batch.add(array.name, Change::whole, array.layout(), std::span(&run, run.blocks == 0 ? 0 : 1));
  }
  for (const Write& write : batch.finish()) batch.sink().write(write.offset, write.bytes);
}

}  // namespace perdure::stream
