#include "server/protocol/dump.hpp"

#include <algorithm>

#include "server/protocol/items.hpp"
#include "server/protocol/line.hpp"
#include "server/protocol/stats.hpp"

namespace perdure::server::protocol {
namespace {

/// Keeps a step short where the store is sparse.
constexpr int max_parts_per_step = 64;

bool is_unreserved_in_uri(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
         c == '_' || c == '~';
}

void put_metadump(Line& line, std::string_view key, const Item& item, UnixTime now) {
  constexpr std::string_view hex_digits = "0123456789ABCDEF";
  line << "key=";
  for (const char c : key) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_unreserved_in_uri(c)) {
      line << c;
    } else {
      line << '%' << hex_digits[byte / 16] << hex_digits[byte % 16];
    }
  }
  const UnixTime expires_at = item.lifetime.expires_at;
  line << " exp=" << (expires_at == never ? -1 : std::int64_t{expires_at})
       << " la=" << now - item.idle_seconds;
  put_item_details(line, key, item);
  line << '\n';
}

void put_cachedump(Line& line, std::string_view key, const Item& item) {
  // This form has no escapes, so such a key could pass for a line of its own.
  if (std::ranges::any_of(key, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\0'; }))
    return;
  line << "ITEM " << key << " [" << item.data.size() << " b; " << item.lifetime.expires_at << " s]\r\n";
}

}  // namespace

void put_item_details(Line& line, std::string_view key, const Item& item) {
  line << " cas=" << item.cas << " fetch=" << (item.was_fetched ? "yes" : "no") << " cls=" << only_slab_class
       << " size=" << nominal_size(key.size(), item.data.size(), item.flags);
}

bool Dump::resume(Turn& turn) {
  Store& store = turn.context.store;
  const auto write = [&](std::string_view key, const Item& item) {
    if (items_left_ == 0) return;
    Line line;
    if (form_ == Form::metadump) {
      put_metadump(line, key, item, store.now());
    } else {
      put_cachedump(line, key, item);
    }
    turn.output.append(line.text());
    if (!line.text().empty()) --items_left_;
  };

  turn.refusal.form = Refusal::Form::breaking;
  const std::size_t output_goal = turn.output.size() + step_output_goal_bytes;
  for (int part = 0; part < max_parts_per_step && turn.output.size() < output_goal; ++part) {
    if (items_left_ != 0) cursor_ = store.read_some(cursor_, write);
    if (cursor_ == 0 || items_left_ == 0) {
      turn.output.append("END\r\n");
      return false;
    }
  }
  return true;
}

void Dump::save(Encoder& fields) const {
  fields.number(form_ == Form::metadump ? 0 : 1);
  fields.number(items_left_);
  fields.number(cursor_);
}

Dump Dump::restore(Decoder& fields) {
  Dump saved(fields.number() == 0 ? Form::metadump : Form::cachedump);
  saved.items_left_ = fields.number();
  saved.cursor_ = fields.number();
  return saved;
}

}  // namespace perdure::server::protocol
