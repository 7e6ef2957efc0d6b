#include "servers/codec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>

namespace perdure::bench {
namespace {

/// The text before a value. It is built on the stack, since the generator must cost less than a server.
class Heading {
 public:
  Heading& text(std::string_view piece) {
    std::memcpy(bytes_.data() + size_, piece.data(), piece.size());
    size_ += piece.size();
    return *this;
  }

  Heading& key(std::uint64_t number) {
    write_item_key(number, std::span(bytes_).subspan(size_).first<item_key_bytes>());
    size_ += item_key_bytes;
    return *this;
  }

  Heading& decimal(std::size_t number) {
    const char* end = std::to_chars(bytes_.data() + size_, bytes_.data() + bytes_.size(), number).ptr;
    size_ = static_cast<std::size_t>(end - bytes_.data());
    return *this;
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 80> bytes_{};
  std::size_t size_ = 0;
};

[[noreturn]] void throw_wrong_reply(const Operation& operation, std::string_view input) {
  throw std::runtime_error(fmt::format("a {} of key {:016x} gave a wrong answer: {:?}",
                                       operation.kind == Operation::Kind::get ? "get" : "set", operation.key,
                                       input.substr(0, 120)));
}

/// Whether all of `expected` has come. A reply that differs may be shorter, so a part is compared too.
bool has_arrived(std::string_view expected, const Operation& operation, std::string_view input) {
  const std::size_t size = std::min(expected.size(), input.size());
  if (input.substr(0, size) != expected.substr(0, size)) throw_wrong_reply(operation, input);
  return size == expected.size();
}

}  // namespace

void Codec::append_request(const Operation& operation, std::string& output) const {
  const bool is_redis = protocol_ == Protocol::redis;
  Heading heading;
  if (operation.kind == Operation::Kind::get) {
    if (protocol_ == Protocol::meta) {
      heading.text("mg ").key(operation.key).text(" v\r\n");
    } else {
      heading.text(is_redis ? "*2\r\n$3\r\nGET\r\n$16\r\n" : "get ").key(operation.key).text("\r\n");
    }
    output += heading.view();
    return;
  }
  const std::size_t value_bytes = sizes_.of(operation.key);
  if (is_redis) {
    heading.text("*3\r\n$3\r\nSET\r\n$16\r\n").key(operation.key).text("\r\n$");
  } else {
    heading.text("set ").key(operation.key).text(" 0 0 ");
  }
  output += heading.decimal(value_bytes).text("\r\n").view();
  output.resize(output.size() + value_bytes);
  write_item_value(operation.key, operation.argument, std::span(output).last(value_bytes));
  output += "\r\n";
}

std::size_t Codec::check_reply(const Operation& operation, std::string_view input) const {
  const bool is_redis = protocol_ == Protocol::redis;
  if (operation.kind != Operation::Kind::get) {
    const std::string_view stored = is_redis ? "+OK\r\n" : "STORED\r\n";
    return has_arrived(stored, operation, input) ? stored.size() : 0;
  }
  const std::size_t value_bytes = sizes_.of(operation.key);
  Heading heading;
  if (protocol_ == Protocol::text) {
    heading.text("VALUE ").key(operation.key).text(" 0 ");
  } else {
    heading.text(is_redis ? "$" : "VA ");
  }
  const std::string_view opening = heading.decimal(value_bytes).text("\r\n").view();
  const std::string_view ending = protocol_ == Protocol::text ? "\r\nEND\r\n" : "\r\n";
  const std::size_t reply_bytes = opening.size() + value_bytes + ending.size();
  if (!has_arrived(opening, operation, input) || input.size() < reply_bytes) return 0;
  if (!is_item_value(operation.key, input.substr(opening.size(), value_bytes)) ||
      !input.substr(0, reply_bytes).ends_with(ending)) {
    throw_wrong_reply(operation, input);
  }
  return reply_bytes;
}

}  // namespace perdure::bench
