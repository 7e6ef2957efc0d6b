#include "cli/stream/npy.hpp"

#include "base/bytes.hpp"
#include "base/format.hpp"

namespace perdure::cli {
namespace {

/// Such as `<f8`. NumPy's letter for a kind of type is the first of its name.
std::string npy_type(ElementType type) {
  const std::size_t size_bytes = element_bytes(type);
  return format_text("{}{}{}", size_bytes == 1 ? '|' : '<',
                     type == ElementType::bytes ? 'u' : name_of(type)[0], size_bytes);
}

std::string python_tuple(const Shape& shape) {
  std::string items;
  for (const std::uint64_t length : shape) add_to_list(items, std::to_string(length));
  return format_text("({}{})", items, shape.size() == 1 ? "," : "");
}

}  // namespace

std::string npy_header(const ArrayLayout& layout) {
  constexpr std::string_view magic_and_version("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t lead_bytes = magic_and_version.size() + sizeof(std::uint16_t);
  constexpr std::size_t alignment_bytes = 64;
  std::string text = format_text(
      "{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", npy_type(layout.type),
      layout.is_column_major && layout.shape.size() > 1 ? "True" : "False", python_tuple(layout.shape));
  text.resize(align_up(lead_bytes + text.size() + 1, alignment_bytes) - lead_bytes, ' ');
  text.back() = '\n';
  return std::string(magic_and_version) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace perdure::cli
