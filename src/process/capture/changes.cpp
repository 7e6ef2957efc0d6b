#include "process/capture/changes.hpp"

#include <algorithm>

namespace perdure::process {
namespace {

constexpr std::size_t changes_buffer_bytes = 256 * mib;
constexpr std::size_t kept_buffer_bytes = 16 * mib;

}  // namespace

Changes::Changes(Vault& vault) : vault_(vault), buffer_(changes_buffer_bytes) {
  prefer_huge_pages(buffer_.bytes());
}

void Changes::copy(Range range, bool is_stack, const RemoteMemory& memory) {
  while (range.size_bytes() != 0) {
    if (changes_buffer_bytes - used_bytes_ < page_size) {
      finish_copying(memory);
      store();
    }
    const Range part = {
        range.start,
        std::min(range.end, align_down(range.start + changes_buffer_bytes - used_bytes_, page_size))};
    pieces_.push_back({part, is_stack ? Kind::stack : Kind::pages});
    uncopied_.push_back(part);
    used_bytes_ += part.size_bytes();
    range.start = part.end;
  }
}

void Changes::finish_copying(const RemoteMemory& memory) {
  memory.read(uncopied_, buffer_.data() + copied_bytes_);
  uncopied_.clear();
  copied_bytes_ = used_bytes_;
}

void Changes::store() {
  Bytes rest = buffer_.bytes();
  for (const Piece& piece : pieces_) {
    if (piece.kind == Kind::zeros) {
      vault_.clear(piece.range);
      continue;
    }
    const Bytes bytes = rest.first(piece.range.size_bytes());
    piece.kind == Kind::stack ? vault_.write_stack(piece.range.start, bytes)
                              : vault_.write(piece.range.start, bytes);
    rest = rest.subspan(bytes.size());
  }
  // What a program needs at each checkpoint stays, since a fault would lengthen the pause.
  const std::size_t wanted_bytes = align_up(2 * used_bytes_, kept_buffer_bytes) + kept_buffer_bytes;
  touched_bytes_ = std::max(touched_bytes_, used_bytes_);
  if (touched_bytes_ > wanted_bytes) {
    release_pages(buffer_.bytes().subspan(wanted_bytes));
    touched_bytes_ = wanted_bytes;
  }
  pieces_.clear();
  copied_bytes_ = used_bytes_ = 0;
}

}  // namespace perdure::process
