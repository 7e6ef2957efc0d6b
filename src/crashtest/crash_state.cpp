#include "crashtest/crash_state.hpp"

#include "base/checksum.hpp"

namespace perdure::crashtest {

std::uint64_t fingerprint(const CrashState& state) {
  std::uint64_t hash = 0;
  const auto add_number = [&](std::uint64_t number) { hash = checksum(bytes_of(number), hash); };
  const auto add_text = [&](const std::string& text) {
    hash = checksum(std::as_bytes(std::span(text)), hash);
  };
  for (const auto& [path, directory] : state) {
    add_text(path);
    if (!directory) continue;
    add_number(directory->size());
    for (const auto& [name, file] : *directory) {
      add_text(name);
      add_number(file.size_bytes);
      for (const auto& [offset, bytes] : file.extents) {
        add_number(offset);
        hash = checksum(bytes, hash);
      }
    }
  }
  return hash;
}

}  // namespace perdure::crashtest
