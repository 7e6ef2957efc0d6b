#pragma once

#include <perdure/export.h>
#include <perdure/map.hpp>
#include <perdure/replica/proxy.hpp>
#include <perdure/replica/service.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perdure::replica {

/// Byte strings by key, in order. Requests for different keys commute. The data is the `Map` root `default`,
/// which `perdure get` and `perdure dump` read.
class PERDURE_API MapService final : public Service {
 public:
  static constexpr std::string_view service_name = "map";
  static constexpr std::size_t max_key_bytes = Map::max_key_bytes;
  static constexpr std::size_t max_value_bytes = std::size_t{1} << 20;
  static constexpr std::size_t max_page_entries = 10'000;
  /// A page ends before its keys and values pass this size, but always has room for one entry.
  static constexpr std::size_t max_page_bytes = std::size_t{1} << 20;

  [[nodiscard]] std::string_view name() const override { return service_name; }
  void open(Heap& heap) override;
  void update(const Request& request, std::string& reply) override;
  void read(const Request& request, std::string& reply) override;
  [[nodiscard]] Commuting commuting() const override { return Commuting::by_keys; }
  void footprint(std::string_view request, Footprint& keys) const override;
  void digest(Digest& contents) override;

 private:
  Map* map_ = nullptr;
};

struct MapPage {
  /// Keys and values, in the order of the keys' unsigned bytes.
  std::vector<std::pair<std::string, std::string>> entries;
  /// Where the next page starts, if there is one.
  std::optional<std::string> next;
};

struct MapReply {
  /// What the call without `send_` returns. For a get, whether the key exists.
  bool result = false;
  /// What a get found. It lasts until the client's next call.
  std::string_view value;
};

class PERDURE_API MapClient : public Proxy {
 public:
  explicit MapClient(ClientOptions options);

  /// Returns true if the key is new.
  bool put(std::string_view key, std::string_view value);
  [[nodiscard]] std::optional<std::string> get(std::string_view key);
  /// Returns true if the key existed.
  bool erase(std::string_view key);
  /// If `key` holds `expected`, stores `desired` and returns true. No value means "absent" in both.
  bool compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                        std::optional<std::string_view> desired);

  [[nodiscard]] std::uint64_t size();
  /// Up to `limit` entries, from the key `from` upward. A page is a snapshot, but two pages are not one.
  [[nodiscard]] MapPage list(std::string_view from = {}, std::size_t limit = 1000);

  void send_put(std::string_view key, std::string_view value);
  void send_get(std::string_view key);
  void send_erase(std::string_view key);
  void send_compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                             std::optional<std::string_view> desired);
  /// The reply to the oldest request. Throws that request's failure.
  MapReply receive();
};

}  // namespace perdure::replica
