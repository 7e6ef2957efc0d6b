#include "heap/auditor.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "heap/allocator/stored_chunk.hpp"
#include "heap/mutex_word.hpp"

namespace perdure::detail {
namespace {

constexpr std::uint64_t max_listed_findings = 20;
/// Below this, a word is far more likely to be a number than an address.
constexpr std::uintptr_t lowest_suspect_address = 4 * gib;
/// A larger one, such as a sanitizer's shadow, would catch short strings and large numbers by chance.
constexpr std::uint64_t largest_suspect_mapping_bytes = 16 * gib;

}  // namespace

Auditor::Auditor(const Region& region)
    : region_(region), marked_(region.base(), chunk_bytes, 1, track::make_compare_tracker()) {
  marked_.watch(0);
}

void Auditor::apply(const ChunkEvent& event) {
  if (event.kind == ChunkEvent::Kind::claimed_marked) {
    marked_.watch(event.chunk);
  } else {
    marked_.unwatch(event.chunk);
  }
}

void Auditor::accept_present_content() { marked_.take_as_unchanged(); }

void Auditor::start_from_present_content() {
  const Superblock& superblock = region_.superblock();
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    if (!superblock.entry(chunk).holds_blocks()) continue;
    marked_.watch(chunk);
    // A mapped file's pages have content before they are populated, so the tracker would miss them.
    for (Offset block = chunk * chunk_bytes; chunk_of(block) == chunk; block += block_bytes) {
      marked_.suspect(track::Extent(block, block_bytes));
    }
  }
  accept_present_content();
}

track::Extents Auditor::audit_blocks(track::Extents declared) {
  const Superblock& superblock = region_.superblock();
  track::append_range(declared, 0, chunk_bytes);
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    if (superblock.entry(chunk).role != ChunkRole::paged) continue;
    track::append_range(declared, chunk * chunk_bytes, chunk * chunk_bytes + slab_page_bytes);
  }
  track::Extents scratch;
  track::sort_and_merge(declared, scratch);
  return audit_marked(declared);
}

track::Extents Auditor::audit_marked(const track::Extents& declared) {
  track::Extents changes;
  marked_.collect();
  marked_.compare(changes);
  audit_pointers(changes);
  track::Extents undeclared = track::subtract(changes, declared);
  report_undeclared(undeclared);
  return undeclared;
}

void Auditor::report_undeclared(const track::Extents& undeclared) {
  const RacyReads racy_reads;
  for (auto first = undeclared.begin(); first != undeclared.end();) {
    // One store often leaves some of its bytes as they were.
    auto last = first;
    while (last + 1 != undeclared.end() && (last + 1)->offset() < align_up(last->end(), word_bytes)) ++last;
    bool is_only_mutexes = true;
    for (Offset word = align_down(first->offset(), word_bytes); word < last->end(); word += word_bytes) {
      is_only_mutexes =
          is_only_mutexes && is_mutex_word(load_unaligned<std::uint64_t>(region_.base() + word));
    }
    if (!is_only_mutexes) {
      report(&Totals::undeclared_writes,
             format_text("{} bytes changed with no will_write {}", last->end() - first->offset(),
                         describe_place(first->offset())));
    }
    first = last + 1;
  }
}

void Auditor::audit_pointers(const track::Extents& changes) {
  const RacyReads racy_reads;
  std::optional<std::vector<ProcessMapping>> mappings;
  Offset last_word = 0;
  for (const track::Extent change : changes) {
    if (!region_.superblock().entry(chunk_of(change.offset())).holds_plain_pointers()) continue;
    for (Offset word = align_down(change.offset(), word_bytes); word < change.end(); word += word_bytes) {
      if (std::exchange(last_word, word) == word) continue;
      const auto target = load_unaligned<std::uintptr_t>(region_.base() + word);
      if (target < lowest_suspect_address || target >= address_limit) continue;
      if (target - region_.address() <= region_.mapped_bytes()) continue;
      if (!mappings) mappings = read_process_mappings();
      const auto mapping = std::ranges::upper_bound(*mappings, target, {}, &ProcessMapping::end);
      if (mapping == mappings->end() || target < mapping->start || !block_containing(region_.base(), word))
        continue;
      report(&Totals::foreign_pointers, format_text("a pointer {} leaves the heap, for {:#x} in {}",
                                                    describe_place(word), target, mapping->name));
    }
  }
}

std::vector<Auditor::ProcessMapping> Auditor::read_process_mappings() {
  std::vector<ProcessMapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    ProcessMapping mapping{};
    char dash = 0;
    std::string permissions;
    std::string skipped;
    fields >> std::hex >> mapping.start >> dash >> mapping.end >> permissions >> skipped >> skipped >>
        skipped;
    std::getline(fields >> std::ws, mapping.name);
    if (mapping.name.empty() || mapping.name == "[heap]")
      mapping.name = "memory from malloc, new or another heap";
    if (permissions.starts_with('r') && mapping.end - mapping.start <= largest_suspect_mapping_bytes)
      mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::string Auditor::describe_place(Offset offset) const {
  const std::uintptr_t address = region_.address() + offset;
  const std::optional<Block> block = block_containing(region_.base(), offset);
  if (!block) return format_text("at {:#x}, which is in no allocated block,", address);
  return format_text("at {:#x} (byte {} of a block of {})", address, offset - block->offset,
                     block->size_bytes);
}

void Auditor::report(std::uint64_t Totals::* total, const std::string& finding) {
  const std::lock_guard lock(mutex_);
  ++(totals_.*total);
  if (++unreported_count_ <= max_listed_findings) report_ += "\n  " + finding;
}

void Auditor::add_stats(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.undeclared_writes = totals_.undeclared_writes;
  stats.foreign_pointers = totals_.foreign_pointers;
}

void Auditor::throw_findings(const std::string& heap_path) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t count = std::exchange(unreported_count_, 0);
  if (count == 0) return;
  if (count > max_listed_findings) report_ += format_text("\n  and {} more", count - max_listed_findings);
  fail(ErrorCode::unsafe_write,
       "{}: verify_writes found changes that are unsafe without it. They are durable this time:{}\nCall "
       "will_write before changing marked memory, and keep only pointers into the same heap in it. A "
       "standard container or string there needs perdure::allocator",
       heap_path, std::exchange(report_, {}));
}

}  // namespace perdure::detail
