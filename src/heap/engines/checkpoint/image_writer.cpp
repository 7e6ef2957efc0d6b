#include "heap/engines/checkpoint/image_writer.hpp"

#include <algorithm>

namespace perdure::detail::checkpoint {
namespace {

constexpr std::size_t max_chunks_per_batch = 4096;
/// Fewer unchanged or zero blocks than this between two changes are written along with them.
constexpr std::size_t gap_blocks = 8;

Bytes block_of(const ChunkContent& content, std::size_t block) {
  return content.memory.subspan(block * block_bytes, block_bytes);
}

/// One past the last block of the run of `members` that starts at `first`, and may cross gaps
/// of up to `max_gap` others.
std::size_t end_of_run(std::size_t first, std::size_t max_gap, const std::bitset<blocks_per_chunk>& members) {
  std::size_t end = first + 1;
  for (std::size_t block = end; block < blocks_per_chunk && block <= end + max_gap; ++block) {
    if (members[block]) end = block + 1;
  }
  return end;
}

}  // namespace

ImageWriter::ImageWriter(const Image& image, std::uint64_t epoch, std::uint64_t batch_buffers)
    : image_(image), epoch_(epoch), batch_buffers_(batch_buffers), buffers_(batch_buffers * chunk_bytes) {
  prefer_huge_pages(buffers_.bytes());
}

MutableBytes ImageWriter::next_buffer() const {
  return buffers_.bytes().subspan(used_buffers_ * chunk_bytes, chunk_bytes);
}

void ImageWriter::add(std::uint64_t chunk, ChunkContent content) {
  while (content.used_bytes != 0 && is_all_zero(block_of(content, content.used_bytes / block_bytes - 1))) {
    content.used_bytes -= block_bytes;
  }
  if (chunk == 0) content.changed_blocks[0] = false;
  image_.write_seal(chunk, image_.seal_for(chunk, epoch_, content.memory.first(content.used_bytes)));
  batch_.push_back({chunk, content});
  if (content.used_bytes != 0) ++used_buffers_;
  if (used_buffers_ == batch_buffers_ || batch_.size() == max_chunks_per_batch) flush();
}

void ImageWriter::flush() {
  if (batch_.empty()) return;
  image_.seals().sync();
  for (const Pending& pending : batch_) {
    write_changed_blocks(pending);
    std::ranges::fill(pending.content.memory.first(pending.content.used_bytes), std::byte{0});
  }
  image_.data().sync();
  batch_.clear();
  used_buffers_ = 0;
}

void ImageWriter::write_changed_blocks(const Pending& pending) {
  const ChunkContent& content = pending.content;
  std::bitset<blocks_per_chunk> filled;
  for (std::size_t block = 0; block < content.used_bytes / block_bytes; ++block) {
    filled[block] = content.changed_blocks[block] && !is_all_zero(block_of(content, block));
  }
  const std::bitset<blocks_per_chunk> emptied = content.changed_blocks & ~filled;
  File& file = image_.data();
  const std::uint64_t start = pending.chunk * chunk_bytes;
  for (std::size_t block = 0; block < blocks_per_chunk;) {
    std::size_t end = block + 1;
    if (filled[block]) {
      end = end_of_run(block, gap_blocks - 1, filled);
      const Bytes run = content.memory.subspan(block * block_bytes, (end - block) * block_bytes);
      file.write(start + block * block_bytes, run);
      written_bytes_ += run.size();
    } else if (emptied[block]) {
      end = end_of_run(block, 0, emptied);
      file.zero(start + block * block_bytes, (end - block) * block_bytes);
    }
    block = end;
  }
  file.start_writeback(start, chunk_bytes);
}

}  // namespace perdure::detail::checkpoint
