#include "server/protocol/meta_flags.hpp"

#include "server/protocol/base64.hpp"
#include "server/protocol/items.hpp"
#include "server/protocol/numbers.hpp"
#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {
namespace {

/// `P` and `L` are hints to a proxy.
constexpr Letters known_flags("bcfhklqstuvCDFIJLMNOPRT");
constexpr std::size_t max_opaque_token_bytes = 31;
constexpr std::string_view bad_token = "CLIENT_ERROR bad token in command line format\r\n";

std::int64_t seconds_left(UnixTime expires_at, UnixTime now) {
  if (expires_at == never) return -1;
  return expires_at > now ? expires_at - now : 0;
}

}  // namespace

MetaFlags::MetaFlags(const Store& store, std::string_view key_word, std::span<const std::string_view> words)
    : key(key_word), store_(store), key_word_(key_word), words_(words) {
  for (const std::string_view word : words) {
    const char letter = word.front();
    const bool is_known = Letters::can_hold(letter) && known_flags.has(letter);
    if (!is_known || has(letter)) {
      // memcached also calls it a duplicate if it is beyond ASCII.
      const bool is_duplicate = is_known || static_cast<unsigned char>(letter) >= 127;
      error_ = is_duplicate ? "CLIENT_ERROR duplicate flag\r\n" : "CLIENT_ERROR invalid flag\r\n";
      return;
    }
    letters_.add(letter);
    parse_token(letter, word.substr(1));
  }
}

void MetaFlags::parse_token(char letter, std::string_view token) {
  const auto take_time = [&](UnixTime& field) {
    const std::optional<std::int32_t> exptime = parse_int32(token);
    if (!exptime) error_ = bad_token;
    field = expiry_of(store_, exptime.value_or(0));
  };
  const auto take_number = [&](std::uint64_t& field, std::string_view complaint) {
    const std::optional<std::uint64_t> number = parse_uint64(token);
    if (!number) error_ = complaint;
    field = number.value_or(0);
  };

  switch (letter) {
    case 'T':
      return take_time(expires_at);
    case 'N':
      return take_time(new_expires_at);
    case 'R':
      return take_time(recache_before);
    case 'C':
      return take_number(cas, bad_token);
    case 'D':
      return take_number(delta, "CLIENT_ERROR invalid numeric delta value\r\n");
    case 'J':
      return take_number(initial, "CLIENT_ERROR invalid numeric initial value\r\n");
    case 'F': {
      const std::optional<std::uint32_t> number = parse_uint32(token);
      if (!number && error_.empty()) error_ = bad_format;
      client_flags = number.value_or(0);
      return;
    }
    case 'M':
      if (token.size() != 1) error_ = "CLIENT_ERROR incorrect length for M token\r\n";
      mode = token.empty() ? '\0' : token.front();
      return;
    case 'O':
      if (token.size() > max_opaque_token_bytes) opaque_error_ = "CLIENT_ERROR opaque token too long\r\n";
      return;
    case 'b':
      key = decode_base64(key_word_, decoded_key_);
      if (key.empty()) error_ = "CLIENT_ERROR error decoding key\r\n";
      return;
    default:
      return;
  }
}

UnixTime MetaFlags::expiry_at(char letter, UnixTime former, bool is_new) const {
  UnixTime expiry = former;
  for (const std::string_view word : words_) {
    if (word.front() == letter) break;
    if (word.front() == 'T') expiry = expires_at;
    if (word.front() == 'N' && is_new) expiry = new_expires_at;
  }
  return expiry;
}

void MetaFlags::put_answers(Line& line, Letters answered, const Item& item) const {
  for (const std::string_view word : words_) {
    if (!answered.has(word.front())) continue;
    line << ' ' << word.front();
    switch (word.front()) {
      case 'O':
        line << word.substr(1);
        break;
      case 'k':
        line << key_word_;
        if (has('b')) line << " b";
        break;
      case 'c':
        line << item.cas;
        break;
      case 'f':
        line << item.flags;
        break;
      case 'h':
        line << (item.was_fetched ? '1' : '0');
        break;
      case 'l':
        line << item.idle_seconds;
        break;
      case 's':
        line << item.data.size();
        break;
      default:
        line << seconds_left(item.lifetime.expires_at, store_.now());
    }
  }
}

}  // namespace perdure::server::protocol
