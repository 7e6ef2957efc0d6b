#include "heap/engines/checkpoint/delta.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail::checkpoint {
namespace {

/// Nearly all changes are one line or one word, and a copy of known size is a few moves.
void copy_change(std::byte* destination, const std::byte* source, std::size_t size_bytes) {
  if (size_bytes == line_bytes) {
    std::memcpy(destination, source, line_bytes);
  } else if (size_bytes == word_bytes) {
    std::memcpy(destination, source, word_bytes);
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
    begin_change(start, size_bytes, 0, flush);
  } else {
    copy_change(begin_change(start, size_bytes, size_bytes, flush), source, size_bytes);
  }
}

void DeltaEncoder::add_words(Offset offset, Bytes bytes, Flush flush) {
  constexpr std::uint64_t window_bytes = track::Extent::window_bytes;
  // Most of a transaction's changes are a few aligned words.
  if ((offset | bytes.size()) % word_bytes == 0 && !bytes.empty() && bytes.size() < block_bytes &&
      offset % window_bytes + bytes.size() <= window_bytes) {
    return copy_change(begin_change(offset, bytes.size(), bytes.size(), flush), bytes.data(), bytes.size());
  }
  while (!bytes.empty()) {
    const std::uint64_t size_bytes =
        std::min<std::uint64_t>(bytes.size(), window_bytes - offset % window_bytes);
    add({offset, size_bytes}, bytes.data(), flush);
    offset += size_bytes;
    bytes = bytes.subspan(size_bytes);
  }
}

void DeltaEncoder::add_exact(Offset offset, Bytes bytes, Flush flush) {
  const std::uint64_t head_bytes =
      std::min<std::uint64_t>(bytes.size(), align_up(offset, word_bytes) - offset);
  const std::uint64_t tail_start = head_bytes + align_down(bytes.size() - head_bytes, word_bytes);
  if (head_bytes != 0) add_word_part(offset, bytes.first(head_bytes), flush);
  add_words(offset + head_bytes, bytes.subspan(head_bytes, tail_start - head_bytes), flush);
  if (tail_start != bytes.size()) add_word_part(offset + tail_start, bytes.subspan(tail_start), flush);
}

void DeltaEncoder::add_word_part(Offset offset, Bytes bytes, Flush flush) {
  std::byte* const place = begin_change(offset, 0, sizeof(WordPart) + bytes.size(), flush);
  store_unaligned(place, WordPart{static_cast<std::uint8_t>(offset % word_bytes),
                                  static_cast<std::uint8_t>(bytes.size())});
  std::ranges::copy(bytes, place + sizeof(WordPart));
}

void DeltaEncoder::add_zeroed_chunk(std::uint64_t chunk, Flush flush) {
  for (std::uint64_t at = 0; at < chunk_bytes; at += track::Extent::window_bytes) {
    begin_change(chunk * chunk_bytes + at, track::Extent::window_bytes, 0, flush);
  }
}

[[gnu::always_inline]] inline std::byte* DeltaEncoder::begin_change(Offset offset, std::uint64_t size_bytes,
                                                                    std::uint64_t stored_bytes, Flush flush) {
  const std::uint64_t change_bytes = sizeof(ChangeHeader) + stored_bytes;
  if (size_bytes_ + sizeof(RunHeader) + change_bytes > log::max_payload_bytes) finish(flush);
  if (run_chunk_ != chunk_of(offset)) {
    end_run();
    run_chunk_ = chunk_of(offset);
    run_start_ = size_bytes_;
    size_bytes_ += sizeof(RunHeader);
  }
  std::byte* const place = buffer_.payload().data() + size_bytes_;
  store_unaligned(
      place, ChangeHeader{static_cast<std::uint32_t>(offset % chunk_bytes / word_bytes),
                          static_cast<std::uint32_t>(size_bytes / word_bytes), stored_bytes == 0 ? 1U : 0U});
  size_bytes_ += change_bytes;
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
    std::uint64_t start = header.offset_words * word_bytes;
    std::uint64_t size_bytes = header.size_words * word_bytes;
    if (size_bytes == 0) {
      if (header.is_zeros != 0 || changes.empty()) return false;
      const auto part = load_unaligned<WordPart>(changes.data());
      changes = changes.subspan(sizeof part);
      if (std::size_t{part.offset_bytes} + part.size_bytes > word_bytes) return false;
      start += part.offset_bytes;
      size_bytes = part.size_bytes;
    }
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
