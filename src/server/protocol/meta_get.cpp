#include "server/protocol/base64.hpp"
#include "server/protocol/dump.hpp"
#include "server/protocol/meta_commands.hpp"
#include "server/protocol/meta_flags.hpp"

namespace perdure::server::protocol {
namespace {

/// An `mg`. Most only read, and must not wait for the disk; but whether one does can depend on what it finds.
class MetaGet {
 public:
  MetaGet(Turn& turn, const MetaFlags& flags) : turn_(turn), store_(turn.context.store), flags_(flags) {}

  void serve() {
    if (!flags_.has('T') && try_reading(true)) return;
    const Admission admission = store_.admit();
    // When no win can be recorded, the item is still worth having.
    if (admission == Admission::refused && !flags_.has('T') && try_reading(false)) return;
    if (turn_.accept(admission)) serve_with_change();
  }

 private:
  /// Whether this client is the one to fetch the item anew.
  [[nodiscard]] bool wins(const Lifetime& lifetime) const {
    if (lifetime.is_won) return false;
    if (lifetime.is_stale) return true;
    if (!flags_.has('R')) return false;
    const UnixTime expires_at = flags_.expiry_at('R', lifetime.expires_at, false);
    return expires_at != never && expires_at < flags_.recache_before;
  }

  /// Returns false, having written nothing, if the item must be created or marked as won.
  bool try_reading(bool may_win) {
    // An attempt that is given up must not change what the next one reports of the item's use.
    const bool bumps_afterwards = (flags_.has('h') || flags_.has('l')) && !flags_.has('u');
    const Bump bump = bumps_afterwards || flags_.has('u') ? Bump::no : Bump::yes;
    bool must_change = false;
    const Presence presence = store_.read(flags_.key, bump, [&](const Item& item) {
      must_change = may_win && wins(item.lifetime);
      if (!must_change) write_hit(item, false);
    });
    if (presence == Presence::live ? must_change : flags_.has('N')) return false;

    if (presence != Presence::live) {
      write_miss();
    } else if (bumps_afterwards) {
      store_.read(flags_.key, Bump::yes, [](const Item&) {});
    }
    count_get(turn_.context.counters, presence);
    return true;
  }

  void serve_with_change() {
    Presence presence = Presence::absent;
    store_.change(flags_.key, 0, [&](Slot& slot) {
      presence = slot.presence();
      if (presence == Presence::live) {
        update(slot);
      } else if (flags_.has('N') && create(slot)) {
        presence = Presence::live;
      } else {
        write_miss();
      }
    });
    if (presence == Presence::live && flags_.has('T')) return count_touch(turn_.context.counters, presence);
    count_get(turn_.context.counters, presence);
  }

  void update(Slot& slot) {
    Item item = *slot.item();
    const Lifetime former = item.lifetime;
    const bool is_winner = wins(former);
    item.lifetime.expires_at = flags_.expiry_at('t', former.expires_at, false);
    write_hit(item, is_winner);

    if (!flags_.has('u')) slot.bump();
    const UnixTime expires_at = flags_.final_expiry(former.expires_at, false);
    if (is_winner || expires_at != former.expires_at) {
      slot.set_lifetime(
          {.expires_at = expires_at, .is_stale = former.is_stale, .is_won = former.is_won || is_winner});
    }
  }

  bool create(Slot& slot) {
    if (!slot.store({.lifetime = {.expires_at = flags_.final_expiry(never, true), .is_won = true}}))
      return false;
    write_hit(
        {.data = {}, .cas = slot.item()->cas, .lifetime = {.expires_at = flags_.expiry_at('t', never, true)}},
        true);
    if (!flags_.has('u')) slot.bump();
    return true;
  }

  void write_hit(const Item& item, bool is_winner) {
    Line line;
    if (flags_.has('v')) {
      line << "VA " << item.data.size();
    } else {
      line << "HD";
    }
    flags_.put_answers(line, Letters("cfhklstO"), item);
    if (item.lifetime.is_won) line << " Z";
    if (item.lifetime.is_stale) line << " X";
    if (is_winner) line << " W";
    line << line_end;
    turn_.output.append(line.text());
    if (flags_.has('v')) turn_.output.append(item.data).append(line_end);
  }

  void write_miss() {
    if (flags_.has('q')) return;
    Line line;
    line << "EN";
    flags_.put_answers(line, Letters("kO"));
    line << line_end;
    turn_.output.append(line.text());
  }

  Turn& turn_;
  Store& store_;
  const MetaFlags& flags_;
};

}  // namespace

void serve_meta_get(TextRequest& request) {
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  if (request.size() > max_meta_arguments)
    return request.reply("CLIENT_ERROR options flags are too long\r\n");
  const MetaFlags flags(request.context().store, request[0], request.from(1));
  if (!flags.error().empty()) return request.reply(flags.error());
  if (!flags.opaque_error().empty()) return request.reply(flags.opaque_error());
  MetaGet(request.turn(), flags).serve();
}

void serve_meta_debug(TextRequest& request) {
  std::array<char, max_key_bytes> decoded_key{};
  const std::string_view key = request[1] == "b" ? decode_base64(request[0], decoded_key) : request[0];
  if (key.empty() || key.size() > max_key_bytes) return request.reply(bad_format);

  Store& store = request.context().store;
  Line line;
  const Presence presence = store.read(key, Bump::no, [&](const Item& item) {
    const UnixTime expires_at = item.lifetime.expires_at;
    line << "ME " << request[0]
         << " exp=" << (expires_at == never ? -1 : std::int64_t{expires_at} - store.now())
         << " la=" << item.idle_seconds;
    put_item_details(line, key, item);
    line << line_end;
  });
  request.context().counters.add(Counter::cmd_meta);
  request.reply(presence == Presence::live ? line.text() : "EN\r\n");
}

}  // namespace perdure::server::protocol
