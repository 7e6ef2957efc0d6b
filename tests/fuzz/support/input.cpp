#include "fuzz/support/input.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

namespace perdure::fuzz {

void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

void Input::mutate(MutableBytes words) {
  constexpr std::array<std::uint64_t, 5> steps = {1, 16, 256, sector_bytes, 2 * mib};
  const auto some_word = [&] { return &words[below(words.size() / word_bytes) * word_bytes]; };
  std::byte* const place = some_word();
  auto word = load_unaligned<std::uint64_t>(place);
  switch (below(7)) {
    case 0:
      word ^= std::uint64_t{1} << below(64);
      break;
    case 1:
      mutable_bytes_of(word)[below(word_bytes)] = provider_.PickValueInArray({std::byte{0}, std::byte{0xff}});
      break;
    case 2:
      word += one_of(steps);
      break;
    case 3:
      word -= one_of(steps);
      break;
    case 4:
      word = below(16);
      break;
    case 5:
      word = load_unaligned<std::uint64_t>(some_word());
      break;
    default:
      word = provider_.ConsumeIntegral<std::uint64_t>();
  }
  store_unaligned(place, word);
}

}  // namespace perdure::fuzz
