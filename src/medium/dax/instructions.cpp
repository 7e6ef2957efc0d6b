#include "medium/dax/instructions.hpp"

#include <algorithm>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#else
#error "Perdure runs on x86-64 and arm64"
#endif

namespace perdure::dax {

using WriteBack = Options::WriteBack;

#if defined(__x86_64__)

namespace {

// The clobber keeps the compiler from moving a store to the line past its write-back.
template <WriteBack instruction>
void write_back_lines(const std::byte* first, std::size_t count) noexcept {
  for (const std::byte* line = first; line != first + count * line_bytes; line += line_bytes) {
    if constexpr (instruction == WriteBack::clwb) asm volatile("clwb (%0)" ::"r"(line) : "memory");
    if constexpr (instruction == WriteBack::clflushopt)
      asm volatile("clflushopt (%0)" ::"r"(line) : "memory");
    if constexpr (instruction == WriteBack::clflush) asm volatile("clflush (%0)" ::"r"(line) : "memory");
  }
}

[[gnu::target("avx2")]] void stream_avx2(std::byte* destination, const std::byte* source,
                                         std::size_t count) noexcept {
  for (std::size_t at = 0; at != count * line_bytes; at += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(destination + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(source + at)));
  }
}

void stream_sse2(std::byte* destination, const std::byte* source, std::size_t count) noexcept {
  for (std::size_t at = 0; at != count * line_bytes; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(destination + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(source + at)));
  }
}

}  // namespace

std::vector<WriteBackInstruction> write_back_instructions() {
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
  std::vector<WriteBackInstruction> found;
  if ((features & bit_CLWB) != 0) found.push_back({WriteBack::clwb, write_back_lines<WriteBack::clwb>});
  if ((features & bit_CLFLUSHOPT) != 0) {
    found.push_back({WriteBack::clflushopt, write_back_lines<WriteBack::clflushopt>});
  }
  found.push_back({WriteBack::clflush, write_back_lines<WriteBack::clflush>});
  return found;
}

std::vector<StreamInstruction> stream_instructions() {
  // A heap may be opened by a constructor that runs before the one that would do this.
  __builtin_cpu_init();
  std::vector<StreamInstruction> found;
  if (__builtin_cpu_supports("avx2")) found.push_back({"avx2", stream_avx2});
  found.push_back({"sse2", stream_sse2});
  return found;
}

void store_pair(std::byte* destination, const std::byte* source) noexcept {
  auto low = load_unaligned<std::uint64_t>(destination);
  auto high = load_unaligned<std::uint64_t>(destination + word_bytes);
  asm volatile("1: lock cmpxchg16b (%2)\n jnz 1b"
               : "+&a"(low), "+&d"(high)
               : "r"(destination), "b"(load_unaligned<std::uint64_t>(source)),
                 "c"(load_unaligned<std::uint64_t>(source + word_bytes))
               : "memory", "cc");
}

#else

namespace {

/// The smallest line of any data cache, if that is less than ours.
std::size_t clean_step_bytes() {
  std::uint64_t cache_type = 0;
  asm("mrs %0, ctr_el0" : "=r"(cache_type));
  return std::min(line_bytes, std::size_t{4} << ((cache_type >> 16) & 0xf));
}

template <WriteBack instruction>
void write_back_lines(const std::byte* first, std::size_t count) noexcept {
  static const std::size_t step_bytes = clean_step_bytes();
  for (const std::byte* line = first; line != first + count * line_bytes; line += step_bytes) {
    // This is `dc cvap`, which an assembler knows by that name only if told to assume Armv8.2.
    if constexpr (instruction == WriteBack::cvap)
      asm volatile("sys #3, c7, c12, #1, %0" ::"r"(line) : "memory");
    if constexpr (instruction == WriteBack::cvac) asm volatile("dc cvac, %0" ::"r"(line) : "memory");
  }
}

}  // namespace

std::vector<WriteBackInstruction> write_back_instructions() {
  std::vector<WriteBackInstruction> found;
  if ((::getauxval(AT_HWCAP) & HWCAP_DCPOP) != 0) {
    found.push_back({WriteBack::cvap, write_back_lines<WriteBack::cvap>});
  }
  found.push_back({WriteBack::cvac, write_back_lines<WriteBack::cvac>});
  return found;
}

std::vector<StreamInstruction> stream_instructions() { return {}; }

void store_pair(std::byte* destination, const std::byte* source) noexcept {
  std::uint64_t failed = 0;
  std::uint64_t unused = 0;
  asm volatile("1: ldxp %0, %1, [%2]\n stxp %w0, %3, %4, [%2]\n cbnz %w0, 1b"
               : "=&r"(failed), "=&r"(unused)
               : "r"(destination), "r"(load_unaligned<std::uint64_t>(source)),
                 "r"(load_unaligned<std::uint64_t>(source + word_bytes))
               : "memory");
}

#endif

}  // namespace perdure::dax
