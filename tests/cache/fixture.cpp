#include "cache/fixture.hpp"

#include <stdexcept>
#include <thread>

#include "containers/hash_map/layout.hpp"

namespace perdure::testing {

void CacheUser::admit() {
  store.read_clock();
  for (server::Admission answer{}; (answer = store.admit()) != server::Admission::granted;) {
    if (answer == server::Admission::refused) throw std::runtime_error(std::string(store.refusal_reason()));
    std::this_thread::yield();
  }
}

void CacheUser::change(std::string_view key, std::size_t data_bytes,
                       server::FunctionRef<void(server::Slot&)> edit) {
  admit();
  store.change(key, data_bytes, edit);
  ticket = store.end_step();
}

std::uint64_t CacheUser::set(std::string_view key, std::string_view data, server::UnixTime expires_at) {
  std::uint64_t cas = 0;
  change(key, data.size(), [&](server::Slot& slot) {
    if (slot.store({.head = data, .lifetime = {expires_at}})) cas = slot.item()->cas;
  });
  return cas;
}

void CacheUser::erase(std::string_view key) {
  change(key, 0, [](server::Slot& slot) {
    if (slot.item() != nullptr) slot.erase();
  });
}

void CacheUser::flush(server::UnixTime at) {
  admit();
  store.flush(at);
  ticket = store.end_step();
}

bool CacheUser::set_limit(std::uint64_t limit_bytes) {
  admit();
  const bool is_set = store.set_limit(limit_bytes);
  ticket = store.end_step();
  return is_set;
}

std::optional<std::string> CacheUser::get(std::string_view key, server::Bump bump) {
  std::optional<std::string> data;
  store.read_clock();
  store.read(key, bump, [&](const server::Item& item) { data = item.data; });
  ticket = store.end_step();
  return data;
}

std::optional<server::Item> CacheUser::peek(std::string_view key) {
  std::optional<server::Item> found;
  store.read_clock();
  store.read(key, server::Bump::no, [&](const server::Item& item) { found.emplace(item).data = {}; });
  ticket = store.end_step();
  return found;
}

OpenCache::OpenCache(const std::filesystem::path& path, const CachePlan& plan)
    : time(plan.time),
      heap(Heap::open(path, plan.options)),
      cache(heap, path.string(), plan.settings,
            {[this](std::string_view line) { log.emplace_back(line); }, [this] { return time.load(); },
             plan.cas_range}) {
  if (!cache.items().empty()) return;
  // Eviction samples by hash, so a fixed seed lets a failure repeat.
  std::uint64_t& seed = (*reinterpret_cast<ptr<hash_map::Header>*>(&cache.items()))->seed;
  const Section section = heap.write();
  will_write(seed);
  seed = 1;
}

void OpenCache::settle() {
  // One sweep may have to end before the next is chosen.
  for (int idle_count = 0; idle_count < 4;) {
    idle_count = upkeep.work() == server::Upkeep::idle_rest ? idle_count + 1 : 0;
  }
}

std::string numbered(std::string_view prefix, std::uint64_t number) {
  return std::string(prefix) + std::to_string(1'000'000 + number);
}

}  // namespace perdure::testing
