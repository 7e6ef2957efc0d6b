#include <perdure/map.hpp>

#include <new>

#include "base/error.hpp"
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

/// Finds the heap before it reads the map, whose memory a forked child does not have.
[[gnu::always_inline]] inline Tree tree_of(const ptr<Header>& header) {
  HeapCore& core = detail::heap_of(&header, "the map");
  core.isolate(core.threads().mine(), core.region().offset_of(&header));
  auto& loaded =
      core.at<Header>(static_cast<detail::Offset>(reinterpret_cast<std::byte*>(header.get()) - core.base()));
  if (loaded.link.version != Header::layout_version) [[unlikely]] {
    masstree::require_known_layout(loaded);
  }
  return {core, loaded};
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
  HeapCore* const core = detail::heap_near(this);
  if (core == nullptr) {
    fail(ErrorCode::misuse, "a perdure::Map lives in a heap. Get one from heap.root<perdure::Map>(name)");
  }
  const WriteScope scope(*core);
  detail::NewBlock block(*core, scope.thread, detail::Space::container, sizeof(Header), alignof(Header));
  auto* const header = new (block.data()) Header{};
  header->link.type = detail::ContainerType::map;
  header->link.version = Header::layout_version;
  const masstree::Editor editor({*core, *header}, scope.thread);
  detail::NewBlock root = editor.new_leaf({});
  core->containers().add(scope.thread, block.offset());
  header->root.set(masstree::leaf_ref(root.keep()));
  block.keep();
  editor.declare(header_);
  header_ = header;
}

Map::~Map() {
  try {
    const Tree tree = tree_of(header_);
    HeapCore& core = tree.core();
    const WriteScope scope(core);
    const std::vector<detail::Offset> blocks = masstree::list_blocks(tree);
    const detail::Offset header = core.region().offset_of(&tree.header());
    core.containers().remove(scope.thread, header);
    for (const detail::Offset block : blocks) core.allocator().deallocate(scope.thread, block);
    core.allocator().deallocate(scope.thread, header);
  } catch (const std::exception&) {
    return;  // The heap is damaged or takes no changes, and its other calls say so. The blocks stay.
  }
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
void Map::swap(Map& other) {
  const Tree mine = tree_of(header_);
  const Tree theirs = tree_of(other.header_);
  HeapCore& core = mine.core();
  if (&core != &theirs.core()) {
    fail(ErrorCode::invalid_argument, "cannot swap a map of {} with one of {}", core.path(),
         theirs.core().path());
  }
  const WriteScope scope(core);
  core.declare(scope.thread, header_);
  core.declare(scope.thread, other.header_);
  header_ = &theirs.header();
  other.header_ = &mine.header();
}

}  // namespace perdure
