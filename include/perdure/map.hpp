#pragma once

#include <perdure/export.h>
#include <perdure/detail/function_ref.hpp>
#include <perdure/detail/storable.hpp>
#include <perdure/ptr.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perdure {

namespace masstree {
struct Header;
}

/// An ordered map from byte strings to byte strings, which lives in a heap: as a root, as a member of
/// one, or from `Heap::make`. It is a Masstree (Mao, Kohler and Morris, 2012).
///
/// Any number of threads may use it at once, and readers take no lock. Each change is atomic alone, or
/// part of the thread's open section. A change that throws has not happened. Any call may throw `Error`
/// if it is the first to reach a damaged part of the heap.
class PERDURE_API Map {
 public:
  static constexpr std::size_t max_key_bytes = std::size_t{64} << 10;
  static constexpr std::size_t max_value_bytes = std::size_t{1} << 30;

  /// Returns true to go on. The views last until it returns. It may change the map.
  using Visitor = detail::FunctionRef<bool(std::string_view key, std::string_view value)>;

  /// Throws `Error` if this object is not inside a heap.
  Map();
  Map(const Map&) = delete;
  Map& operator=(const Map&) = delete;
  ~Map();

  /// Stores `value` under `key`. Returns true if the key is new.
  bool put(std::string_view key, std::string_view value);

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const;

  /// Returns true if the key existed.
  bool erase(std::string_view key);

  /// If `key` holds `expected`, stores `desired` and returns true. No value means "absent" in both.
  bool compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                        std::optional<std::string_view> desired);

  /// Visits the keys from `from` upward, in the order of their unsigned bytes. A scan is not a snapshot:
  /// it sees once each key that is present throughout, and may or may not see concurrent changes.
  void scan(std::string_view from, Visitor visit) const;

  /// Visits the keys from `from` downward, or from the last key if there is no `from`.
  void reverse_scan(std::optional<std::string_view> from, Visitor visit) const;

  /// The number of keys. Exact when no change is under way.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// Exchanges the contents of two maps of one heap, while no other thread uses either.
  void swap(Map& other);  // NOLINT(bugprone-exception-escape, performance-noexcept-swap): checks its heaps

 private:
  ptr<masstree::Header> header_;
};

template <>
inline constexpr bool detail::is_container<Map> = true;

}  // namespace perdure
