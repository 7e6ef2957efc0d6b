#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/store.hpp>

#include <numeric>
#include <optional>
#include <string>

#include "stream_peers/server/server.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

using Kind = StoreEvent::Kind;
using namespace std::chrono_literals;

/// A server on a free port of the loopback address, whose store does not exist yet.
class RemoteTest : public ::testing::Test {
 protected:
  RemoteTest() { serve({}); }

  void serve(stream_peers::ServerSettings settings) {
    settings.store = path_;
    settings.port = 0;
    server_.emplace(std::move(settings));
    address_ = server_->listeners().front().address().to_string();
  }

  [[nodiscard]] Store connect(const std::string& options = "") const {
    return Store::connect(address_, 0, options);
  }

  /// Adds versions through `last` of the array "a", which counts up from its version.
  static void advance(Store& writer, std::int64_t last, std::uint64_t length = 16) {
    const std::span<std::int64_t> array = writer.array<std::int64_t>("a", {length});
    for (std::int64_t version = writer.latest() + 1; version <= last; ++version) {
      std::iota(array.begin(), array.end(), version);
      writer.snapshot({{"step", 10 * version}, {"time", 0.5}, {"note", "text"}});
    }
  }

  static bool counts_from(std::span<const std::int64_t> array, std::int64_t first) {
    return !array.empty() && std::ranges::all_of(array, [&](std::int64_t value) { return value == first++; });
  }

  TempDir directory_;
  std::filesystem::path path_ = directory_ / "run.store";
  std::optional<stream_peers::Server> server_;
  std::string address_;
};

}  // namespace perdure::testing
