#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/store.hpp>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "crashtest/scratch.hpp"
#include "support/errors.hpp"

namespace perdure::testing {

namespace fs = std::filesystem;
using Content = std::vector<std::byte>;
using Kind = StoreEvent::Kind;

/// Bytes that depend on `seed` and on their place.
inline void fill(MutableBytes bytes, std::uint64_t seed) {
  std::array<std::byte, 4099> pattern{};
  std::mt19937_64 random(seed);
  for (std::size_t at = 0; at + 8 <= std::min(pattern.size(), bytes.size() + 7); at += 8) {
    store_unaligned(pattern.data() + at, random());
  }
  for (std::size_t at = 0; at < bytes.size(); at += pattern.size()) {
    std::memcpy(bytes.data() + at, pattern.data(), std::min(pattern.size(), bytes.size() - at));
  }
}

inline Content filled(std::size_t size_bytes, std::uint64_t seed) {
  Content content(size_bytes);
  fill(content, seed);
  return content;
}

/// Not `==`, whose failure would print megabytes.
inline bool same(Bytes one, Bytes other) {
  return one.size() == other.size() &&
         (one.empty() || std::memcmp(one.data(), other.data(), one.size()) == 0);
}

inline bool holds(const Store& store, std::string_view name, std::int64_t version, Bytes expected) {
  return same(store.view(name, version).bytes, expected);
}

inline MutableBytes create_bytes(Store& store, std::string_view name, std::size_t size_bytes) {
  return store.create(name, ArrayLayout::of_bytes(size_bytes));
}

/// The files in `directory` whose names start with `prefix`, in order.
inline std::vector<fs::path> files_in(const fs::path& directory, std::string_view prefix = "arrays.") {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(directory)) {
    if (entry.path().filename().string().starts_with(prefix)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

inline void flip_byte(const fs::path& path, std::uint64_t offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
  file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 0x10));
}

/// Larger than the size up to which versions share a segment.
inline constexpr std::size_t large_bytes = 4 * mib + 100;

class StoreFixture : public ::testing::Test {
 protected:
  [[nodiscard]] Store open(const std::string& options = "") const { return Store::open(path_, 0, options); }

  /// Adds versions through `last` of one array, "a", which holds `filled(size_bytes, version)`.
  static void advance(Store& store, std::int64_t last, std::size_t size_bytes, std::uint64_t salt = 0) {
    const MutableBytes array = create_bytes(store, "a", size_bytes);
    for (std::int64_t version = store.status().taken + 1; version <= last; ++version) {
      fill(array, static_cast<std::uint64_t>(version) + salt);
      ASSERT_EQ(store.snapshot(), version);
    }
  }

  crashtest::Scratch scratch_;
  fs::path path_ = scratch_ / "run.store";
  fs::path rank_path_ = path_ / "rank.0";
  fs::path archive_ = scratch_ / "Archive";
};

}  // namespace perdure::testing
