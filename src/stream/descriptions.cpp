#include "stream/descriptions.hpp"

#include <perdure/store.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "base/format.hpp"

namespace perdure {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t size_bytes;
};

// In the order of the enum.
constexpr std::array<TypeFacts, 15> element_types = {{{"bytes", 1},
                                                      {"bool", 1},
                                                      {"int8", 1},
                                                      {"int16", 2},
                                                      {"int32", 4},
                                                      {"int64", 8},
                                                      {"uint8", 1},
                                                      {"uint16", 2},
                                                      {"uint32", 4},
                                                      {"uint64", 8},
                                                      {"float16", 2},
                                                      {"float32", 4},
                                                      {"float64", 8},
                                                      {"complex64", 8},
                                                      {"complex128", 16}}};

const TypeFacts& facts_of(ElementType type) {
  const std::size_t place = static_cast<std::size_t>(type) - 1;
  if (place >= element_types.size()) {
    fail(ErrorCode::invalid_argument, "there is no element type {}", static_cast<int>(type));
  }
  return element_types[place];
}

bool is_zero(const Shape& numbers) { return std::ranges::count(numbers, 0) == std::ssize(numbers); }

std::string list_of(const Shape& numbers) {
  std::string text;
  for (const std::uint64_t number : numbers) add_to_list(text, std::to_string(number));
  return "[" + text + "]";
}

}  // namespace

std::size_t element_bytes(ElementType type) { return facts_of(type).size_bytes; }
std::string_view name_of(ElementType type) { return facts_of(type).name; }

bool ArrayLayout::operator==(const ArrayLayout& other) const {
  const auto is_same = [](const Shape& one, const Shape& two) {
    return one == two || (is_zero(one) && is_zero(two));
  };
  return type == other.type && shape == other.shape && is_same(global_offset, other.global_offset) &&
         is_same(global_shape, other.global_shape) &&
         (is_column_major == other.is_column_major || !has_order());
}

bool ArrayLayout::has_order() const {
  return std::ranges::count(shape, 0) == 0 && std::ssize(shape) - std::ranges::count(shape, 1) > 1;
}

void ArrayLayout::validate() const {
  if (shape.size() > max_dimensions) {
    fail(ErrorCode::invalid_argument, "an array has at most {} dimensions, not {}", max_dimensions,
         shape.size());
  }
  for (const Shape* global : {&global_offset, &global_shape}) {
    if (global->empty() || global->size() == shape.size()) continue;
    fail(ErrorCode::invalid_argument, "an array of {} dimensions cannot have a global offset or shape of {}",
         shape.size(), global->size());
  }
  std::uint64_t total_bytes = element_bytes(type);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // An empty axis does not excuse the others.
    if (__builtin_mul_overflow(total_bytes, std::max<std::uint64_t>(shape[axis], 1), &total_bytes) ||
        total_bytes > max_size_bytes) {
      fail(ErrorCode::invalid_argument, "{} is above an array's limit of {}", to_string(),
           format_size(max_size_bytes));
    }
    const std::uint64_t start = global_offset.empty() ? 0 : global_offset[axis];
    if (!is_zero(global_shape) && (start > global_shape[axis] || shape[axis] > global_shape[axis] - start)) {
      fail(ErrorCode::invalid_argument, "{} reaches outside its global shape", to_string());
    }
  }
}

std::uint64_t ArrayLayout::size_bytes() const {
  std::uint64_t total_bytes = element_bytes(type);
  for (const std::uint64_t length : shape) total_bytes *= length;
  return total_bytes;
}

std::string ArrayLayout::to_string() const {
  std::string text = std::string(name_of(type)) + list_of(shape);
  if (!global_offset.empty()) text += " at " + list_of(global_offset);
  if (!global_shape.empty()) text += " of " + list_of(global_shape);
  return is_column_major ? text + " in column-major order" : text;
}

void ArrayView::require_type(ElementType type) const {
  // Bytes can be read as anything, and anything as bytes.
  if (type == layout.type || type == ElementType::bytes) return;
  if (layout.type == ElementType::bytes && bytes.size() % element_bytes(type) == 0) return;
  fail(ErrorCode::schema_mismatch, "the array is {}, and cannot be read as {}", layout.to_string(),
       name_of(type));
}

namespace stream {

void validate_name(std::string_view name) {
  constexpr std::size_t max_name_bytes = 255;
  if (name.empty() || name.size() > max_name_bytes || name.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "a name has 1 to {} bytes, and none is zero. This one has {}",
         max_name_bytes, name.size());
  }
}

void validate(const Attributes& attributes) {
  std::size_t total_bytes = 0;
  for (const auto& [key, value] : attributes) {
    validate_name(key);
    const auto* text = std::get_if<std::string>(&value);
    total_bytes += key.size() + (text != nullptr ? text->size() : word_bytes);
  }
  if (total_bytes > Store::max_attribute_bytes) {
    fail(ErrorCode::invalid_argument, "a version's attributes take at most {}, not {}. Use an array",
         format_size(Store::max_attribute_bytes), format_size(total_bytes));
  }
}

void encode(Encoder& out, const ArrayLayout& layout) {
  out.number(static_cast<std::uint64_t>(layout.type));
  out.number(layout.is_column_major ? 1 : 0);
  for (const Shape* numbers : {&layout.shape, &layout.global_offset, &layout.global_shape}) {
    out.number(numbers->size());
    for (const std::uint64_t number : *numbers) out.number(number);
  }
}

ArrayLayout decode_layout(Decoder& in) {
  ArrayLayout layout;
  layout.type = static_cast<ElementType>(in.number_up_to(element_types.size()));
  layout.is_column_major = in.number_up_to(1) != 0;
  for (Shape* numbers : {&layout.shape, &layout.global_offset, &layout.global_shape}) {
    numbers->resize(in.number_up_to(ArrayLayout::max_dimensions));
    for (std::uint64_t& number : *numbers) number = in.number();
  }
  try {
    layout.validate();
  } catch (const Error&) {
    in.refuse();
  }
  return layout;
}

void encode(Encoder& out, const Attributes& attributes) {
  out.number(attributes.size());
  for (const auto& [key, value] : attributes) {
    out.text(key);
    out.number(value.index());
    if (const auto* whole = std::get_if<std::int64_t>(&value)) out.word(static_cast<std::uint64_t>(*whole));
    if (const auto* real = std::get_if<double>(&value)) out.word(std::bit_cast<std::uint64_t>(*real));
    if (const auto* text = std::get_if<std::string>(&value)) out.text(*text);
  }
}

Attributes decode_attributes(Decoder& in) {
  Attributes attributes;
  for (std::size_t left = in.count(); left > 0; --left) {
    Attribute& value = attributes[std::string(in.text())];
    const std::uint64_t kind = in.number_up_to(2);
    if (kind == 0) value = static_cast<std::int64_t>(in.word());
    if (kind == 1) value = std::bit_cast<double>(in.word());
    if (kind == 2) value = std::string(in.text());
  }
  return attributes;
}

}  // namespace stream
}  // namespace perdure
