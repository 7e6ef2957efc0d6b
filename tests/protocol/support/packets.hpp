#pragma once

// The client's side of the binary protocol. It shares no code with the server's.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::testing {

enum class Opcode : std::uint8_t {
  get = 0x00,
  set,
  add,
  replace,
  erase,
  increment,
  decrement,
  quit,
  flush,
  getq,
  noop,
  version,
  getk,
  getkq,
  append,
  prepend,
  stat = 0x10,
  setq,
  addq,
  replaceq,
  eraseq,
  incrementq,
  decrementq,
  quitq,
  flushq,
  appendq,
  prependq,
  touch = 0x1c,
  gat,
  gatq,
  sasl_list = 0x20,
  sasl_auth,
  sasl_step,
  gatk,
  gatkq,
  unassigned = 0x70,
};

inline constexpr std::size_t header_size = 24;

std::string big_endian(std::uint64_t value, std::size_t size_bytes);
std::string item_extras(std::uint32_t flags, std::uint32_t expiry);
std::string number_extras(std::uint64_t delta, std::uint64_t initial, std::uint32_t expiry);

struct Packet {
  Opcode opcode = Opcode::noop;
  std::uint16_t status = 0;
  std::string extras{};
  std::string key{};
  std::string value{};
  std::uint64_t cas = 0;
  std::uint32_t opaque = 0;

  /// As a request, which may lie about the length of its body.
  [[nodiscard]] std::string bytes(std::optional<std::uint32_t> body_bytes = {}) const;
  bool operator==(const Packet&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Packet& packet);

std::size_t body_size_of(std::string_view header);
/// Throws unless `bytes` is a series of whole responses.
std::vector<Packet> parse_responses(std::string_view bytes);

}  // namespace perdure::testing
