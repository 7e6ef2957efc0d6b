#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "server/protocol/line.hpp"
#include "server/store.hpp"

namespace perdure::server::protocol {

/// A set of flag letters.
class Letters {
 public:
  constexpr Letters() = default;
  consteval explicit Letters(std::string_view letters) {
    for (const char letter : letters) add(letter);
  }

  static constexpr bool can_hold(char letter) { return letter >= 'A' && letter <= 'z'; }
  constexpr void add(char letter) { bits_ |= bit_of(letter); }
  [[nodiscard]] constexpr bool has(char letter) const { return (bits_ & bit_of(letter)) != 0; }

 private:
  static constexpr std::uint64_t bit_of(char letter) { return std::uint64_t{1} << (letter - 'A'); }

  std::uint64_t bits_ = 0;
};

/// The key and the flags of a meta command. As in memcached, every command accepts every flag.
class MetaFlags {
 public:
  /// Both arguments must outlive this object, and the key is no longer than `max_key_bytes`.
  MetaFlags(const Store& store, std::string_view key_word, std::span<const std::string_view> words);
  MetaFlags(const MetaFlags&) = delete;
  MetaFlags& operator=(const MetaFlags&) = delete;

  /// The reply to a flag that is unknown, repeated or malformed. If there is one, nothing else is valid.
  [[nodiscard]] std::string_view error() const { return error_; }
  /// The reply if the opaque token is too long. Each command has other checks to make first.
  [[nodiscard]] std::string_view opaque_error() const { return opaque_error_; }

  [[nodiscard]] bool has(char letter) const { return letters_.has(letter); }

  /// Flags take effect from left to right. This is what `T` and `N` have made of an item's expiry by the
  /// time of the flag `letter`, or by the end if that is absent.
  [[nodiscard]] UnixTime expiry_at(char letter, UnixTime former, bool is_new) const;
  [[nodiscard]] UnixTime final_expiry(UnixTime former, bool is_new) const {
    return expiry_at('\0', former, is_new);
  }

  /// Answers those of the flags that are among `answered`, in the order that they were sent.
  void put_answers(Line& line, Letters answered, const Item& item = {}) const;

  std::string_view key;
  UnixTime expires_at = never;      ///< T
  UnixTime new_expires_at = never;  ///< N
  UnixTime recache_before = never;  ///< R
  std::uint32_t client_flags = 0;   ///< F
  std::uint64_t cas = 0;            ///< C
  std::uint64_t delta = 1;          ///< D
  std::uint64_t initial = 0;        ///< J
  char mode = '\0';                 ///< M

 private:
  void parse_token(char letter, std::string_view token);

  const Store& store_;
  std::string_view key_word_;
  std::span<const std::string_view> words_;
  Letters letters_;
  std::string_view error_;
  std::string_view opaque_error_;
  std::array<char, max_key_bytes> decoded_key_;
};

}  // namespace perdure::server::protocol
