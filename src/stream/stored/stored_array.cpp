#include "stream/stored/stored_array.hpp"

#include <algorithm>
#include <array>

#include "base/checksum.hpp"
#include "base/mapping.hpp"

namespace perdure::stream {
namespace {

/// Small enough to be in the cache still when it is checked.
constexpr std::uint64_t piece_blocks = 128;
/// Less is quicker to copy.
constexpr std::uint64_t least_mapped_bytes = 64 * kib;

void read_exactly(const File& file, std::uint64_t offset, MutableBytes into) {
  if (file.read(offset, into) != into.size()) fail_damaged(file.path(), "it is cut short");
}

/// `run` has at most `piece_blocks`.
void check_blocks(const StoredArray& array, const Layer& layer, const Run& run, Bytes content) {
  std::array<std::uint64_t, piece_blocks> sums;
  read_exactly(*array.file, layer.table_offset + run.table_place * word_bytes,
               std::as_writable_bytes(std::span(sums).first(run.blocks)));
  for (std::uint64_t block = 0; block < run.blocks; ++block) {
    if ((checksum(blocks_of(content, block, block + 1)) ^ layer.seed) == sums[block]) continue;
    fail_damaged(array.file->path(),
                 format_text("what version {} wrote of '{}' fails its checksum, from byte {} of the array",
                             layer.version, array.name, (run.first_block + block) * block_bytes));
  }
}

void read_run(const StoredArray& array, const Layer& layer, const Run& run, MutableBytes out) {
  read_exactly(*array.file, run.offset, out);
  check_blocks(array, layer, run, out);
}

/// `out` ends where a block does.
void read_blocks(const StoredArray& array, std::uint64_t first, MutableBytes out) {
  const std::uint64_t end = first + divide_up(out.size(), block_bytes);
  std::vector<bool> is_read(end - first);
  for (const auto& layer : array.layers) {
    const std::vector<Run>& runs = layer->entry.runs;
    auto run = std::ranges::upper_bound(runs, first, {}, &Run::end_block);
    for (; run != runs.end() && run->first_block < end; ++run) {
      const std::uint64_t run_end = std::min(run->end_block(), end);
      for (std::uint64_t from = std::max(run->first_block, first); from < run_end;) {
        std::uint64_t to = from;
        for (; to < run_end && to - from < piece_blocks && !is_read[to - first]; ++to)
          is_read[to - first] = true;
        if (to > from) read_run(array, *layer, run->part(from, to), blocks_of(out, from - first, to - first));
        from = std::max(to, from + 1);
      }
    }
  }
}

}  // namespace

void StoredArray::read(std::uint64_t offset_bytes, MutableBytes out) const {
  const std::uint64_t size_bytes = layout().size_bytes();
  if (offset_bytes > size_bytes || out.size() > size_bytes - offset_bytes) {
    fail(ErrorCode::invalid_argument, "'{}' has {} bytes, so {} cannot be read from byte {}", name,
         size_bytes, out.size(), offset_bytes);
  }
  while (!out.empty()) {
    const std::uint64_t lead_bytes = offset_bytes % block_bytes;
    const bool reaches_end = offset_bytes + out.size() == size_bytes;
    std::uint64_t done_bytes = reaches_end ? out.size() : align_down(out.size(), block_bytes);
    if (lead_bytes == 0 && done_bytes != 0) {
      read_blocks(*this, offset_bytes / block_bytes, out.first(done_bytes));
    } else {
      std::array<std::byte, block_bytes> room;
      const MutableBytes block =
          MutableBytes(room).first(std::min(block_bytes, size_bytes - (offset_bytes - lead_bytes)));
      read_blocks(*this, offset_bytes / block_bytes, block);
      done_bytes = std::min(out.size(), block.size() - lead_bytes);
      std::memcpy(out.data(), block.data() + lead_bytes, done_bytes);
    }
    offset_bytes += done_bytes;
    out = out.subspan(done_bytes);
  }
}

void StoredArray::for_each_piece(detail::FunctionRef<void(std::uint64_t, Bytes)> visit) const {
  const std::uint64_t size_bytes = layout().size_bytes();
  std::vector<std::byte> room(std::min(size_bytes, piece_blocks * block_bytes));
  for (std::uint64_t at = 0; at < size_bytes; at += room.size()) {
    const MutableBytes piece = MutableBytes(room).first(std::min(room.size(), size_bytes - at));
    read(at, piece);
    visit(at / block_bytes, piece);
  }
}

bool StoredArray::can_be_mapped() const {
  return layers.size() == 1 && layout().size_bytes() >= least_mapped_bytes;
}

ArrayView StoredArray::view(std::shared_ptr<const void> pin) const {
  const std::uint64_t size_bytes = layout().size_bytes();
  if (!can_be_mapped()) {
    const std::shared_ptr<std::byte[]> copy(new std::byte[size_bytes]);
    read(0, {copy.get(), size_bytes});
    return {layout(), {copy.get(), size_bytes}, false, copy};
  }
  const Layer& layer = *layers.front();
  const Run& run = layer.entry.runs.front();
  const std::uint64_t start = align_down(run.offset, page_bytes());
  const std::uint64_t end = align_up(run.offset + size_bytes, page_bytes());
  struct Mapped {
    std::shared_ptr<const void> pin;
    std::unique_ptr<Window> window;
  };
  const auto mapped =
      std::make_shared<Mapped>(Mapped{std::move(pin), file->map(start, end - start, 0, Access::read)});
  share_with_children(mapped->window->bytes());
  const Bytes bytes = mapped->window->bytes().subspan(run.offset - start, size_bytes);
  for (std::uint64_t from = 0; from < run.blocks; from += piece_blocks) {
    const std::uint64_t to = std::min(from + piece_blocks, run.blocks);
    check_blocks(*this, layer, run.part(from, to), blocks_of(bytes, from, to));
  }
  return {layout(), bytes, true, mapped};
}

void StoredArray::check_newest_layer(detail::FunctionRef<void(std::uint64_t)> on_checked) const {
  const Layer& layer = *layers.front();
  const std::uint64_t size_bytes = layout().size_bytes();
  std::vector<std::byte> room(std::min(size_bytes, piece_blocks * block_bytes));
  for (const Run& run : layer.entry.runs) {
    for (std::uint64_t from = run.first_block; from < run.end_block(); from += piece_blocks) {
      const std::uint64_t to = std::min(from + piece_blocks, run.end_block());
      const std::uint64_t piece_bytes = std::min(to * block_bytes, size_bytes) - from * block_bytes;
      read_run(*this, layer, run.part(from, to), MutableBytes(room).first(piece_bytes));
      on_checked(piece_bytes);
    }
  }
}

}  // namespace perdure::stream
