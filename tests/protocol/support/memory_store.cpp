#include "protocol/support/memory_store.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "base/format.hpp"

namespace perdure::testing {

using server::FunctionRef;
using server::Item;
using server::Presence;

void insist(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

class MemoryStore::KeySlot final : public server::Slot {
 public:
  KeySlot(MemoryStore& store, std::string_view key) : store_(store), key_(key) {
    presence_ = store.read(key, server::Bump::no, [&](const Item& item) { item_ = item; });
  }

  [[nodiscard]] Presence presence() const override { return presence_; }
  [[nodiscard]] const Item* item() const override { return presence_ == Presence::live ? &item_ : nullptr; }

  bool store(const server::NewItem& item) override {
    if (store_.is_full) return false;
    Record fresh{.data = std::string(item.head).append(item.tail),
                 .cas = ++store_.last_cas_,
                 .flags = item.flags,
                 .lifetime = item.lifetime,
                 .used_at = store_.time};
    item_ = store_.item_of(store_.records_[key_] = std::move(fresh));
    presence_ = Presence::live;
    return true;
  }

  void set_lifetime(server::Lifetime lifetime) override { item_.lifetime = record().lifetime = lifetime; }
  void renew_cas() override { item_.cas = record().cas = ++store_.last_cas_; }

  void bump() override {
    record().was_fetched = true;
    record().used_at = store_.time;
  }

  void erase() override {
    insist(presence_ == Presence::live, "only an item is erased");
    store_.records_.erase(key_);
    presence_ = Presence::absent;
  }

 private:
  Record& record() {
    insist(presence_ == Presence::live, "only an item is changed");
    return store_.records_.at(key_);
  }

  MemoryStore& store_;
  std::string key_;
  Presence presence_;
  Item item_;
};

std::string MemoryStore::contents() const {
  std::string text = format_text("{} {}\n", last_flushed_cas_, flush_at_.value_or(0));
  for (const auto& [key, record] : records_) {
    text += format_text("{} {} {} {} {} {} {}\n", key, record.cas, record.flags, record.lifetime.expires_at,
                        record.lifetime.is_stale, record.lifetime.is_won, record.data);
  }
  return text;
}

Presence MemoryStore::presence_of(const Record& record) const {
  if (record.cas <= last_flushed_cas_) return Presence::flushed;
  const server::UnixTime expires_at = record.lifetime.expires_at;
  return expires_at != server::never && expires_at <= time ? Presence::expired : Presence::live;
}

bool MemoryStore::set_limit(std::uint64_t limit_bytes) {
  insist(has_grant_, "set_limit needs a grant");
  limit_bytes_ = limit_bytes;
  return true;
}

void MemoryStore::flush_if_due() {
  if (!flush_at_ || *flush_at_ > time) return;
  last_flushed_cas_ = last_cas_;
  flush_at_.reset();
}

Item MemoryStore::item_of(const Record& record) const {
  return {record.data, record.cas, record.flags, record.lifetime, record.was_fetched, time - record.used_at};
}

Presence MemoryStore::read(std::string_view key, server::Bump bump, FunctionRef<void(const Item&)> look) {
  insist(!key.empty() && key.size() <= server::max_key_bytes, "keys have 1 to 250 bytes");
  flush_if_due();
  const auto found = records_.find(key);
  if (found == records_.end()) return Presence::absent;
  Record& record = found->second;
  const Presence presence = presence_of(record);
  if (presence != Presence::live) return presence;
  look(item_of(record));
  if (bump == server::Bump::yes) {
    record.was_fetched = true;
    record.used_at = time;
  }
  return presence;
}

std::uint64_t MemoryStore::read_some(std::uint64_t cursor,
                                     FunctionRef<void(std::string_view key, const Item&)> look) {
  constexpr int part_size = 8;
  flush_if_due();
  auto at = std::next(records_.begin(), static_cast<std::ptrdiff_t>(std::min(cursor, records_.size())));
  for (int count = 0; count < part_size && at != records_.end(); ++count, ++at) {
    if (presence_of(at->second) == Presence::live) look(at->first, item_of(at->second));
  }
  return at == records_.end() ? 0 : cursor + part_size;
}

server::Admission MemoryStore::admit() {
  ++admit_count;
  has_grant_ = admission == server::Admission::granted;
  return admission;
}

void MemoryStore::change(std::string_view key, std::size_t /*data_bytes*/,
                         FunctionRef<void(server::Slot&)> edit) {
  insist(has_grant_, "a change has a grant");
  KeySlot slot(*this, key);
  edit(slot);
}

void MemoryStore::flush(server::UnixTime at) {
  insist(has_grant_, "a flush has a grant");
  flush_if_due();
  flush_at_ = at;
  flush_if_due();
}

server::Usage MemoryStore::usage() const {
  server::Usage usage{.items = records_.size(), .limit_bytes = limit_bytes_};
  for (const auto& [key, record] : records_) usage.bytes += key.size() + record.data.size();
  return usage;
}

}  // namespace perdure::testing
