#pragma once

#include <cstdint>

#include "base/bytes.hpp"

namespace perdure::replica {

/// libraft believes the counts and sizes in a message. This checks them first.
///
/// A message is a preamble, a header and perhaps a payload, and the engine reads each into one buffer.
class MessageCheck {
 public:
  /// Takes what has just been read, which follows the last bytes of the same part in memory. False if the
  /// connection must be dropped.
  bool accepts(Bytes read);

 private:
  enum class Part : std::uint8_t { preamble, header, payload };
  static constexpr std::uint64_t preamble_bytes = 16;

  bool accepts_preamble(Bytes preamble);
  void expect(Part part, std::uint64_t size_bytes);

  Part part_ = Part::preamble;
  std::uint8_t type_ = 0;
  std::uint64_t part_bytes_ = preamble_bytes;
  std::uint64_t seen_bytes_ = 0;
};

}  // namespace perdure::replica
