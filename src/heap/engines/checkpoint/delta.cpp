#include "heap/engines/checkpoint/delta.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail::checkpoint {
namespace {

/// Nearly all changes are one line, and a copy of known size is a few moves.
void copy_change(std::byte* destination, const std::byte* source, std::size_t size_bytes) {
  if (size_bytes == line_bytes) {
    std::memcpy(destination, source, line_bytes);
  } else {
    std::memcpy(destination, source, size_bytes);
  }
}

}  // namespace

void DeltaEncoder::add(track::Extent extent, const std::byte* source, Flush flush) {
  const Offset start = align_down(extent.offset(), word_bytes);
  const std::uint64_t size_bytes = align_up(extent.end(), word_bytes) - start;
  source -= extent.offset() - start;
  if (size_bytes >= block_bytes && is_all_zero({source, size_bytes})) {
    begin_change(start, size_bytes, true, flush);
  } else {
    copy_change(begin_change(start, size_bytes, false, flush), source, size_bytes);
  }
}

void DeltaEncoder::add_zeroed_chunk(std::uint64_t chunk, Flush flush) {
  for (std::uint64_t at = 0; at < chunk_bytes; at += track::Extent::window_bytes) {
    begin_change(chunk * chunk_bytes + at, track::Extent::window_bytes, true, flush);
  }
}

std::byte* DeltaEncoder::begin_change(Offset offset, std::uint64_t size_bytes, bool is_zeros, Flush flush) {
  const std::uint64_t stored_bytes = sizeof(ChangeHeader) + (is_zeros ? 0 : size_bytes);
  if (size_bytes_ + sizeof(RunHeader) + stored_bytes > log::max_payload_bytes) finish(flush);
  if (run_chunk_ != chunk_of(offset)) {
    end_run();
    run_chunk_ = chunk_of(offset);
    run_start_ = size_bytes_;
    size_bytes_ += sizeof(RunHeader);
  }
  std::byte* const place = buffer_.payload().data() + size_bytes_;
  store_unaligned(place,
                  ChangeHeader{static_cast<std::uint32_t>(offset % chunk_bytes / word_bytes),
                               static_cast<std::uint32_t>(size_bytes / word_bytes), is_zeros ? 1U : 0U});
  size_bytes_ += stored_bytes;
  return place + sizeof(ChangeHeader);
}

void DeltaEncoder::end_run() {
  if (!run_chunk_) return;
  const RunHeader header{static_cast<std::uint32_t>(*run_chunk_),
                         static_cast<std::uint32_t>(size_bytes_ - run_start_ - sizeof(RunHeader))};
  store_unaligned(buffer_.payload().data() + run_start_, header);
  run_chunk_.reset();
}

void DeltaEncoder::finish(Flush flush) {
  end_run();
  flush(buffer_, std::exchange(size_bytes_, 0));
}

bool for_each_run(Bytes payload, FunctionRef<void(std::uint32_t chunk, Bytes changes)> visit) {
  while (payload.size() >= sizeof(RunHeader)) {
    const auto header = load_unaligned<RunHeader>(payload.data());
    payload = payload.subspan(sizeof header);
    if (header.chunk >= max_chunks || header.changes_bytes > payload.size()) return false;
    visit(header.chunk, payload.first(header.changes_bytes));
    payload = payload.subspan(header.changes_bytes);
  }
  return payload.empty();
}

bool apply_changes(Bytes changes, ChunkContent& chunk) {
  while (changes.size() >= sizeof(ChangeHeader)) {
    const auto header = load_unaligned<ChangeHeader>(changes.data());
    changes = changes.subspan(sizeof header);
    const std::uint64_t start = header.offset_words * word_bytes;
    const std::uint64_t size_bytes = header.size_words * word_bytes;
    const std::uint64_t end = start + size_bytes;
    if (size_bytes == 0 || end > chunk_bytes) return false;
    if (header.is_zeros == 0) {
      if (size_bytes > changes.size()) return false;
      copy_change(chunk.memory.data() + start, changes.data(), size_bytes);
      changes = changes.subspan(size_bytes);
      chunk.used_bytes = std::max(chunk.used_bytes, align_up(end, block_bytes));
    } else if (start < chunk.used_bytes) {
      std::memset(chunk.memory.data() + start, 0, std::min(end, chunk.used_bytes) - start);
    }
    for (std::uint64_t block = start / block_bytes; block * block_bytes < end; ++block) {
      chunk.changed_blocks[block] = true;
    }
  }
  return changes.empty();
}

}  // namespace perdure::detail::checkpoint
