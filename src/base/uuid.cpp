#include "base/uuid.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace perdure {

std::uint64_t random_word() {
  std::uint64_t word = 0;
  if (::getentropy(&word, sizeof word) != 0) fail_system(errno, "getentropy", "read random bytes");
  return word;
}

Uuid Uuid::generate() {
  Uuid uuid;
  store_unaligned(uuid.bytes.data(), std::array{random_word(), random_word()});
  // The version and variant bits of a random UUID.
  uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40;
  uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
  return uuid;
}

std::string Uuid::to_string() const {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += format_text("{:02x}", bytes[i]);
  }
  return text;
}

std::uint64_t Uuid::seed(std::uint64_t place, std::uint64_t subplace) const {
  const std::array words = {load_unaligned<std::uint64_t>(bytes.data()),
                            load_unaligned<std::uint64_t>(&bytes[8]), place, subplace};
  return checksum(bytes_of(words));
}

}  // namespace perdure
