#include "server/replicated/batch_store.hpp"

#include <algorithm>
#include <optional>

namespace perdure::server::replicated {

/// A `Slot` over an entry of the hash map. It leaves the table's other maps to its caller.
class BatchStore::Edit final : public Slot {
 public:
  /// What has happened to the item's use, in the order in which one replaces another.
  enum class Use { none, stored, fetched };

  Edit(BatchStore& store, HashMap::Entry& entry) : store_(store), table_(store.table_), entry_(entry) {
    if (!entry.has_value()) return;
    presence_ = table_.presence(ItemHeader::of(entry.value()), store.now_);
    if (presence_ != Presence::live) return;
    const Standing standing = table_.standing(entry.key());
    item_ = store.item_in(entry.value(), standing);
    is_fresh_ = table_.is_fresh(standing, store.now_);
  }

  [[nodiscard]] Use use() const { return use_; }
  [[nodiscard]] std::optional<Outline> outline() const {
    return entry_.has_value() ? std::optional(Outline::of(entry_.key(), entry_.value())) : std::nullopt;
  }

  [[nodiscard]] Presence presence() const override { return presence_; }
  [[nodiscard]] const Item* item() const override { return presence_ == Presence::live ? &item_ : nullptr; }

  bool store(const NewItem& item) override {
    const std::uint64_t new_bytes = charge_for(entry_.key().size(), item.head.size() + item.tail.size());
    const std::uint64_t old_bytes = outline().value_or(Outline{}).charge_bytes;
    if (!store_.rules_.evicts && new_bytes > old_bytes && table_.excess_bytes(new_bytes - old_bytes) != 0) {
      return false;
    }
    const ItemHeader header = ItemHeader::make(table_.take_cas(), item.flags, item.lifetime);
    entry_.assign({text_of(header), item.head, item.tail});
    if (presence_ == Presence::expired || presence_ == Presence::flushed)
      table_.counters().add(Counter::reclaimed);
    table_.counters().add(Counter::total_items);
    presence_ = Presence::live;
    item_ = {data_of(entry_.value()), header.cas(), item.flags, item.lifetime};
    use_ = Use::stored;
    is_fresh_ = false;
    return true;
  }

  void set_lifetime(Lifetime lifetime) override {
    item_.lifetime = lifetime;
    rewrite_header();
  }

  void renew_cas() override {
    item_.cas = table_.take_cas();
    rewrite_header();
  }

  void bump() override {
    if (!is_fresh_) use_ = Use::fetched;
  }

  void erase() override {
    entry_.erase();
    presence_ = Presence::absent;
  }

 private:
  void rewrite_header() {
    entry_.overwrite(0, text_of(ItemHeader::make(item_.cas, item_.flags, item_.lifetime)));
  }

  BatchStore& store_;
  ItemTable& table_;
  HashMap::Entry& entry_;
  Presence presence_ = Presence::absent;
  Item item_;
  bool is_fresh_ = false;
  Use use_ = Use::none;
};

Item BatchStore::item_in(std::string_view value, const Standing& standing) const {
  const ItemHeader header = ItemHeader::of(value);
  const bool is_hinted = hinted_.contains(header.cas());
  const UnixTime used_at = is_hinted || standing.used_at == never ? now_ : std::min(now_, standing.used_at);
  return {
      data_of(value), header.cas(), header.flags, header.lifetime(), is_hinted || standing.was_fetched != 0,
      now_ - used_at};
}

Presence BatchStore::read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) {
  Presence presence = Presence::absent;
  std::optional<Outline> used;
  table_.items().read(key, [&](std::string_view value) {
    presence = table_.presence(ItemHeader::of(value), now_);
    if (presence != Presence::live) return;
    const Standing standing = table_.standing(key);
    look(item_in(value, standing));
    if (bump == Bump::yes && !table_.is_fresh(standing, now_)) used = Outline::of(key, value);
  });
  if (!used) return presence;
  if (is_update_) {
    table_.note_use(key, used->charge_bytes, now_, true);
  } else if (hinted_.insert(used->header.cas()).second) {
    append_hint({key, used->header.cas()}, hints_);
  }
  return presence;
}

std::uint64_t BatchStore::read_some(std::uint64_t cursor,
                                    FunctionRef<void(std::string_view key, const Item&)> look) {
  return table_.list_some(
      cursor, [&](std::string_view key) { read(key, Bump::no, [&](const Item& item) { look(key, item); }); });
}

void BatchStore::prefetch(std::span<const std::string_view> keys) {
  table_.items().prefetch(keys, [](std::string_view /*key*/, std::string_view /*value*/) {});
}

void BatchStore::change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) {
  if (!rules_.evicts && data_bytes != 0) {
    const std::uint64_t charge_bytes = charge_for(key.size(), data_bytes);
    make_room(std::min(charge_bytes, table_.excess_bytes(charge_bytes)), key);
  }
  const std::uint64_t former_excess_bytes = table_.excess_bytes();
  std::optional<Outline> before;
  std::optional<Outline> after;
  Edit::Use use = Edit::Use::none;
  table_.items().update(key, [&](HashMap::Entry& entry) {
    Edit slot(*this, entry);
    before = slot.outline();
    edit(slot);
    if (slot.presence() != Presence::live) entry.erase();
    after = slot.outline();
    use = slot.use();
  });
  table_.note_change(key, before, after);
  if (after && use != Edit::Use::none)
    table_.note_use(key, after->charge_bytes, now_, use == Edit::Use::fetched);
  // What is over a limit that was lowered is no request's debt, and is left to the sweeps.
  make_room(table_.excess_bytes() - std::min(table_.excess_bytes(), former_excess_bytes), key);
}

void BatchStore::make_room(std::uint64_t wanted_bytes, std::string_view spared_key) {
  while (wanted_bytes != 0) {
    const std::uint64_t freed_bytes = table_.remove_one({now_, rules_.evicts, spared_key});
    if (freed_bytes == 0) return;
    wanted_bytes -= std::min(wanted_bytes, freed_bytes);
  }
}

bool BatchStore::set_limit(std::uint64_t limit_bytes) {
  if (limit_bytes < rules_.max_item_bytes || limit_bytes > rules_.largest_limit_bytes) return false;
  table_.set_limit(limit_bytes);
  return true;
}

}  // namespace perdure::server::replicated
