#include "cli/stream/assembly.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace perdure::cli {
namespace {

bool has_nonzero(const Shape& numbers) { return std::ranges::count(numbers, 0) != std::ssize(numbers); }

ArrayLayout global_layout(std::string_view name, const std::vector<ArrayPart>& parts) {
  const ArrayLayout& first = parts.front().layout;
  const auto ordered =
      std::ranges::find_if(parts, [](const ArrayPart& part) { return part.layout.has_order(); });
  const bool is_column_major = (ordered != parts.end() ? ordered->layout : first).is_column_major;
  const auto as_whole = [&](const ArrayLayout& part) {
    return ArrayLayout{part.type,
                       has_nonzero(part.global_shape) ? part.global_shape : Shape(part.shape.size()),
                       {},
                       {},
                       is_column_major};
  };
  ArrayLayout whole = as_whole(first);
  bool is_placed = has_nonzero(first.global_shape) || parts.size() == 1;
  for (const ArrayPart& part : parts) {
    const ArrayLayout& layout = part.layout;
    if (as_whole(layout) != as_whole(first) ||
        (layout.has_order() && layout.is_column_major != is_column_major)) {
      fail(ErrorCode::schema_mismatch,
           "the parts of '{}' do not fit together: rank {} has {}, and rank {} has {}", name,
           parts.front().rank, first.to_string(), part.rank, layout.to_string());
    }
    is_placed = is_placed || has_nonzero(layout.global_offset);
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
      // The limit keeps the sum from wrapping, and still fails the validation.
      const std::uint64_t start = layout.global_offset.empty()
                                      ? 0
                                      : std::min(layout.global_offset[axis], 2 * ArrayLayout::max_size_bytes);
      whole.shape[axis] = std::max(whole.shape[axis], start + layout.shape[axis]);
    }
  }
  if (!is_placed) {
    fail(ErrorCode::invalid_argument, "'{}' was stored without global offsets. Get each part with --rank",
         name);
  }
  whole.validate();
  return whole;
}

}  // namespace

Assembly::Assembly(std::string_view name, std::vector<ArrayPart> parts)
    : parts_(std::move(parts)), layout_(global_layout(name, parts_)), whole_(box_of(layout_)) {
  std::erase_if(parts_, [](const ArrayPart& part) { return part.layout.size_bytes() == 0; });
  if (layout_.size_bytes() != 0) refuse_gaps(name);
}

Assembly::Box Assembly::box_of(const ArrayLayout& layout) const {
  if (layout.shape.empty()) return {{0}, {1}};
  Box box = {layout.global_offset, layout.shape};
  box.start.resize(box.end.size());
  for (std::size_t axis = 0; axis < box.end.size(); ++axis) box.end[axis] += box.start[axis];
  if (layout_.is_column_major) {
    std::ranges::reverse(box.start);
    std::ranges::reverse(box.end);
  }
  return box;
}

// Cuts each part out of what is still uncovered, which stays a list of boxes.
void Assembly::refuse_gaps(std::string_view name) const {
  constexpr std::size_t max_gaps = 100'000;
  std::vector<Box> gaps = {whole_};
  for (const ArrayPart& part : parts_) {
    const Box cut = box_of(part.layout);
    for (Box& gap : std::exchange(gaps, {})) {
      bool meets = true;
      for (std::size_t axis = 0; axis < cut.end.size(); ++axis) {
        meets = meets && cut.start[axis] < gap.end[axis] && gap.start[axis] < cut.end[axis];
      }
      if (!meets) {
        gaps.push_back(std::move(gap));
        continue;
      }
      for (std::size_t axis = 0; axis < cut.end.size(); ++axis) {
        if (gap.start[axis] < cut.start[axis]) gaps.emplace_back(gap).end[axis] = cut.start[axis];
        if (gap.end[axis] > cut.end[axis]) gaps.emplace_back(gap).start[axis] = cut.end[axis];
        gap.start[axis] = std::max(gap.start[axis], cut.start[axis]);
        gap.end[axis] = std::min(gap.end[axis], cut.end[axis]);
      }
    }
    if (gaps.size() > max_gaps) {
      fail(ErrorCode::unsupported, "the parts of '{}' are too scattered to assemble", name);
    }
  }
  if (gaps.empty()) return;
  ArrayLayout gap = {layout_.type, gaps.front().end, gaps.front().start, layout_.shape};
  for (std::size_t axis = 0; axis < gap.shape.size(); ++axis) gap.shape[axis] -= gap.global_offset[axis];
  if (layout_.is_column_major) {
    std::ranges::reverse(gap.shape);
    std::ranges::reverse(gap.global_offset);
  }
  fail(ErrorCode::invalid_argument, "'{}' has a gap: no rank here holds {}", name, gap.to_string());
}

/// How many of the box's elements come before that one of the whole, which may be one past the last.
std::uint64_t Assembly::count_before(const Box& box, std::uint64_t global_index) const {
  std::uint64_t count = 0;
  std::uint64_t stride = 1;
  for (std::size_t axis = box.end.size(); axis-- > 0;) {
    const std::uint64_t place = axis == 0 ? global_index : global_index % whole_.end[axis];
    global_index /= whole_.end[axis];
    // The faster axes count only if this one is within the box.
    if (place < box.start[axis] || place >= box.end[axis]) count = 0;
    count += (std::clamp(place, box.start[axis], box.end[axis]) - box.start[axis]) * stride;
    stride *= box.end[axis] - box.start[axis];
  }
  return count;
}

std::uint64_t Assembly::global_index_of(const Box& box, std::uint64_t index) const {
  std::uint64_t global_index = 0;
  std::uint64_t stride = 1;
  for (std::size_t axis = box.end.size(); axis-- > 0;) {
    const std::uint64_t length = box.end[axis] - box.start[axis];
    global_index += (box.start[axis] + index % length) * stride;
    index /= length;
    stride *= whole_.end[axis];
  }
  return global_index;
}

// A part keeps its elements in the order of the whole, so its share of a range is itself a range.
void Assembly::read(std::uint64_t offset_bytes, MutableBytes out) {
  const std::uint64_t unit_bytes = element_bytes(layout_.type);
  if (parts_.size() == 1) return parts_.front().read(offset_bytes, out);
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
    const Box box = box_of(part->layout);
    const std::uint64_t first = count_before(box, offset_bytes / unit_bytes);
    const std::uint64_t end = count_before(box, (offset_bytes + out.size()) / unit_bytes);
    if (first == end) continue;
    share_.resize((end - first) * unit_bytes);
    part->read(first * unit_bytes, share_);
    const std::uint64_t row_length = box.end.back() - box.start.back();
    for (std::uint64_t index = first; index < end;) {
      const std::uint64_t length = std::min(row_length - index % row_length, end - index);
      std::memcpy(out.data() + (global_index_of(box, index) * unit_bytes - offset_bytes),
                  share_.data() + (index - first) * unit_bytes, length * unit_bytes);
      index += length;
    }
  }
}

}  // namespace perdure::cli
