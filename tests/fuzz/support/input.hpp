#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"

namespace perdure::fuzz {

/// Ends the program, so that libFuzzer saves the input, unless `property` holds.
void require(bool holds, const char* property);

/// A fuzzer's input, read as a series of choices. Once it is used up, each choice is the first.
class Input {
 public:
  Input(const std::uint8_t* data, std::size_t size) : provider_(data, size) {}

  bool flag() { return provider_.ConsumeBool(); }
  std::uint64_t below(std::uint64_t limit) {
    return provider_.ConsumeIntegralInRange<std::uint64_t>(0, limit - 1);
  }
  /// Whether to make one more change. Few changes reach further than many, which fail the first check.
  bool goes_on() { return provider_.remaining_bytes() != 0 && flag(); }

  template <class List>
  const auto& one_of(const List& list) {
    return list[below(list.size())];
  }

  /// Changes a bit, a byte or a word of `words`, or copies one word over another.
  void mutate(MutableBytes words);

 private:
  FuzzedDataProvider provider_;
};

}  // namespace perdure::fuzz
