#include <perdure/map.hpp>

#include <new>

#include "containers/lifetime.hpp"
#include "containers/limits.hpp"
#include "containers/masstree/scan.hpp"
#include "containers/masstree/walk.hpp"
#include "containers/masstree/write.hpp"

namespace perdure {
namespace {

using detail::HeapCore;
using detail::Reclaimer;
using detail::WriteScope;
using masstree::Header;
using masstree::Outcome;
using masstree::Tree;

[[gnu::always_inline]] inline Tree tree_of(const ptr<Header>& header) {
  HeapCore& core = detail::heap_of_container(header);
  return {core, detail::open_container(core, core.threads().mine(), header)};
}

Outcome write_pinned(const Tree& tree, detail::ThreadState& thread, std::string_view key,
                     const masstree::Value* expected, masstree::Value desired) {
  const Reclaimer::Pin pin(tree.core().reclaimer(), thread);
  return masstree::write({tree, thread}, key, expected, desired);
}

Outcome write(const Tree& tree, std::string_view key, const masstree::Value* expected,
              masstree::Value desired) {
  if (desired) {
    detail::check_size(tree.core(), "key", key.size(), Map::max_key_bytes);
    detail::check_size(tree.core(), "value", desired->size(), Map::max_value_bytes);
  }
  Reclaimer& reclaimer = tree.core().reclaimer();
  const WriteScope scope(tree.core());
  Outcome outcome{};
  try {
    outcome = write_pinned(tree, scope.thread, key, expected, desired);
  } catch (const std::bad_alloc&) {
    // The thread's own pin may be what kept erased values from being reused.
    reclaimer.collect_urgently(scope.thread);
    outcome = write_pinned(tree, scope.thread, key, expected, desired);
  }
  reclaimer.collect(scope.thread);
  return outcome;
}

}  // namespace

Map::Map() {
  detail::create_container(header_, "Map", [](HeapCore& core, detail::ThreadState& thread, Header& header) {
    header.root.set(masstree::leaf_ref(masstree::Editor({core, header}, thread).new_leaf({}).keep()));
  });
}

Map::~Map() {
  detail::destroy_container(header_, [](HeapCore& core, detail::ThreadState& /*thread*/, Header& header) {
    return masstree::list_blocks({core, header});
  });
}

bool Map::put(std::string_view key, std::string_view value) {
  return write(tree_of(header_), key, nullptr, value) == Outcome::was_absent;
}

bool Map::erase(std::string_view key) {
  return write(tree_of(header_), key, nullptr, std::nullopt) == Outcome::was_present;
}

bool Map::compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                           std::optional<std::string_view> desired) {
  return write(tree_of(header_), key, &expected, desired) != Outcome::refused;
}

std::optional<std::string> Map::get(std::string_view key) const {
  const Tree tree = tree_of(header_);
  const Reclaimer::Pin pin(tree.core().reclaimer(), tree.core().threads().mine());
  const masstree::Place place = tree.locate(key);
  if (!tree.holds(place, key)) return std::nullopt;
  std::uint64_t buffer = 0;
  return std::optional<std::string>(std::in_place, tree.value_of(place.entry, buffer));
}

bool Map::contains(std::string_view key) const {
  const Tree tree = tree_of(header_);
  const Reclaimer::Pin pin(tree.core().reclaimer(), tree.core().threads().mine());
  return tree.holds(tree.locate(key), key);
}

void Map::scan(std::string_view from, Visitor visit) const {
  masstree::scan(tree_of(header_), masstree::Direction::forward, from, visit);
}

void Map::reverse_scan(std::optional<std::string_view> from, Visitor visit) const {
  masstree::scan(tree_of(header_), masstree::Direction::reverse, from, visit);
}

std::uint64_t Map::size() const { return tree_of(header_).header().size.sum(); }

// NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): it checks its heaps
void Map::swap(Map& other) { detail::swap_containers(header_, other.header_); }

}  // namespace perdure
