#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "base/page_map.hpp"
#include "track/page_tracker.hpp"

namespace perdure::track {
namespace {

class CompareTracker final : public PageTracker {
 public:
  CompareTracker() {
    // Some sandboxes offer a page map that shows nothing.
    const Mapping probe(page_bytes());
    *static_cast<volatile std::byte*>(probe.data()) = std::byte{1};
    std::vector<Bytes> populated;
    collect_populated(probe.bytes(), populated);
    if (populated.empty()) page_map_ = Descriptor();
  }

  [[nodiscard]] Options::Tracker kind() const override { return Options::Tracker::compare; }
  void cover(Bytes /*memory*/) override {}
  void forget(Bytes /*memory*/) override {}
  void collect(Bytes memory, std::vector<Bytes>& pages) override { pages.push_back(memory); }
  void collect_sparse(Bytes memory, std::vector<Bytes>& pages) override { collect_populated(memory, pages); }

 private:
  void collect_populated(Bytes memory, std::vector<Bytes>& pages) const {
    const std::size_t page = page_bytes();
    std::array<PageMapEntry, 512> entries{};
    while (!memory.empty()) {
      const std::size_t count = std::min(entries.size(), memory.size() / page);
      const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
      if (std::cmp_not_equal(read_page_map(page_map_, address, std::span(entries).first(count)), count))
        return pages.push_back(memory);
      for (std::size_t i = 0; i < count; ++i) {
        if (entries[i].is_populated()) pages.push_back(memory.subspan(i * page, page));
      }
      memory = memory.subspan(count * page);
    }
  }

  Descriptor page_map_{[] { return ::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC); }};
};

}  // namespace

std::unique_ptr<PageTracker> make_compare_tracker() { return std::make_unique<CompareTracker>(); }

}  // namespace perdure::track
