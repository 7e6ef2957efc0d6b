#pragma once

#include <nlohmann/json.hpp>
#include <perdure/store.hpp>

#include <numeric>

#include "fixture.hpp"

namespace perdure::testing {

/// For `perdure stream`, whose store is called `s`.
class StreamCommandTest : public CommandTest {
 protected:
  ProcessResult stream(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "stream");
    return perdure(arguments);
  }

  nlohmann::json stream_json(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(stream(arguments).out);
  }

  /// Adds `versions` of the array "a", whose bytes count up from the version.
  void simulate(int rank, int versions, std::uint64_t size_bytes = 4) const {
    Store writer = Store::open(store_path_, rank, "keep=all");
    const std::span<std::uint8_t> array = writer.array<std::uint8_t>("a", {size_bytes});
    for (int left = versions; left > 0; --left) {
      const std::int64_t version = writer.latest() + 1;
      std::iota(array.begin(), array.end(), static_cast<std::uint8_t>(version));
      writer.snapshot({{"step", 10 * version}});
    }
  }

  /// Adds a version with this array.
  void put(int rank, std::string_view name, const ArrayLayout& layout, std::string_view content) const {
    Store::open(store_path_, rank).put(name, layout, std::as_bytes(std::span(content)));
  }

  std::filesystem::path store_path_ = directory_ / "s";
};

}  // namespace perdure::testing
