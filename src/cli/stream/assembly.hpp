#pragma once

#include <perdure/array_layout.hpp>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::cli {

/// One rank's share of an array.
struct ArrayPart {
  int rank = 0;
  ArrayLayout layout;
  std::function<void(std::uint64_t offset_bytes, MutableBytes out)> read;
};

/// The global array that some parts make, by their offsets. Where they overlap, the first counts.
class Assembly {
 public:
  /// There is at least one part. Throws `Error` if they disagree, or leave a gap. If none has a global shape,
  /// the array ends where they do.
  Assembly(std::string_view name, std::vector<ArrayPart> parts);

  [[nodiscard]] const ArrayLayout& layout() const { return layout_; }

  /// Both ends of the range lie between elements. It takes one read from each part that has a share in it.
  void read(std::uint64_t offset_bytes, MutableBytes out);

 private:
  /// Its axes are in the order of storage, the slowest first. It has at least one.
  struct Box {
    Shape start;
    Shape end;
  };

  [[nodiscard]] Box box_of(const ArrayLayout& layout) const;
  void refuse_gaps(std::string_view name) const;
  [[nodiscard]] std::uint64_t count_before(const Box& box, std::uint64_t global_index) const;
  [[nodiscard]] std::uint64_t global_index_of(const Box& box, std::uint64_t index) const;

  std::vector<ArrayPart> parts_;
  ArrayLayout layout_;
  Box whole_;
  std::vector<std::byte> share_;
};

}  // namespace perdure::cli
