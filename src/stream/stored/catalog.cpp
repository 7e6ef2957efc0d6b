#include "stream/stored/catalog.hpp"

#include <algorithm>
#include <ranges>

#include "stream/stored/directory.hpp"
#include "stream/stored/soundness.hpp"

namespace perdure::stream {
namespace {

/// For a store whose anchor is cut off. Nothing says what was committed, so the data has to.
Head salvage(Medium& medium, const std::vector<std::uint64_t>& segments) {
  std::optional<Head> head;
  for (const std::uint64_t number : segments | std::views::reverse) {
    if (head && number + 1 != head->first_segment) break;
    is_sound([&] {
      const std::shared_ptr<File> file =
          open_required(medium, numbered_name(segment_prefix, number), Access::read);
      Chain chain(file, std::nullopt);
      const SegmentHeader& header = chain.header();
      if (header.number != number) return;
      if (!head) {
        is_sound([&] { chain.try_reach(StoreOptions::all_versions); });
        std::int64_t last = chain.last_version();
        if (last >= header.first_version && !is_sound([&] { chain.check(last); })) --last;
        if (last < header.first_version) return;
        // It may be whole only in the page cache.
        file->sync();
        const auto [generation, timeline] = chain.origin_of(last);
        head = Head{.identity = header.identity,
                    .last_segment = number,
                    .durable = last,
                    .generation = generation,
                    .timeline = timeline};
      }
      head->first_segment = number;
      head->oldest = header.first_version;
    });
  }
  if (!head) fail_damaged(medium.path(), "its anchor is gone, and it holds no whole version");
  return *head;
}

}  // namespace

std::unique_ptr<Catalog> Catalog::open(Medium& medium, int rank, Access access) {
  // Listed first: the anchor is whole before there is any segment.
  const std::vector<std::uint64_t> segments = numbers_in(medium, segment_prefix);
  const std::unique_ptr<File> file = medium.open(anchor_name, Access::read);
  std::optional<Uuid> owner = file ? log::AnchorFile::owner_of(*file) : std::nullopt;
  if (!owner && segments.empty()) return nullptr;
  std::optional<Head> salvaged;
  if (!owner) {
    if (!file) fail_damaged(medium.path(), format_text("its file '{}' is missing", anchor_name));
    // A writer that salvages it syncs the first copy before the file grows further.
    if (file->size() > sizeof(FileHeader)) fail_damaged(file->path(), "no copy in it passes its checksum");
    salvaged = salvage(medium, segments);
    owner = salvaged->identity.owner;
  }
  auto catalog = std::make_unique<Catalog>(medium, *owner, salvaged, access);
  catalog->head_ = salvaged.value_or(Head{});
  if (!salvaged) catalog->head_ = catalog->head_in(catalog->anchor_.read());
  if (const std::uint64_t found = catalog->head_.identity.rank; found != static_cast<std::uint64_t>(rank)) {
    fail(ErrorCode::schema_mismatch, "{} holds the data of rank {}. Give it its own name back", medium.path(),
         found);
  }
  return catalog;
}

Catalog::Catalog(Medium& medium, const Uuid& owner, std::optional<Head> salvaged, Access access)
    : medium_(medium),
      owner_(owner),
      salvaged_(salvaged),
      access_(access),
      anchor_file_(open_required(medium, anchor_name, Access::read)),
      anchor_(open_required(medium, anchor_name, Access::read), owner, access) {}

Head Catalog::head_in(const log::AnchorFile::Reading& reading) const {
  // A reader must see nothing that can still be lost. A writer makes what it has read durable.
  return Head::from(owner_, access_ == Access::read ? reading.settled : reading.anchor);
}

bool Catalog::has_new_writer() const {
  return log::AnchorFile::owner_of(*anchor_file_) && head_in(anchor_.read()).generation != head_.generation;
}

void Catalog::refresh() {
  if (salvaged_ && log::AnchorFile::owner_of(*anchor_file_)) salvaged_.reset();
  const std::uint64_t generation = head_.generation;
  if (salvaged_) {
    head_ = *salvaged_;
    anchor_damage_ = format_text("{} is cut short", anchor_file_->path());
  } else {
    const log::AnchorFile::Reading reading = anchor_.read();
    head_ = head_in(reading);
    anchor_damage_ = reading.spare_damage;
  }
  if (head_.generation != generation) {
    starts_.clear();
    recent_.clear();
  }
  // Or the files that collection has removed would keep their space.
  std::erase_if(recent_, [&](const auto& chain) {
    return chain->header().number < head_.first_segment && chain != recent_.front();
  });
  drop_what_is_cut_off();
}

void Catalog::drop_what_is_cut_off() {
  const std::int64_t committed = head_.durable;
  for (; head_.durable > 0; --head_.last_segment) {
    if (starts_.contains(head_.last_segment) ||
        open_required(medium_, numbered_name(segment_prefix, head_.last_segment), Access::read)->size() >=
            sizeof(FileHeader)) {
      const std::shared_ptr<Chain> chain = chain_in(head_.last_segment);
      if (chain->try_reach(head_.durable)) break;
      head_.durable = chain->last_version();
      if (head_.durable >= chain->header().first_version) break;
    } else if (head_.last_segment > head_.first_segment) {
      // With the header gone, the segment before ends wherever its records do.
      const std::shared_ptr<Chain> chain = chain_in(head_.last_segment - 1);
      is_sound([&] { chain->try_reach(head_.durable - 1); });
      head_.durable = chain->last_version();
    }
    if (head_.last_segment == head_.first_segment) head_.durable = 0;
    if (head_.durable == 0) break;
  }
  cut_off_ = committed - head_.durable;
  head_.oldest = std::clamp<std::int64_t>(head_.durable, 1, head_.oldest);
  head_.common = std::min(head_.common, head_.durable);
}

std::shared_ptr<Chain> Catalog::chain_in(std::uint64_t segment) {
  constexpr std::size_t max_recent = 4;
  const auto found =
      std::ranges::find(recent_, segment, [](const auto& each) { return each->header().number; });
  if (found != recent_.end()) {
    std::rotate(recent_.begin(), found, found + 1);
    return recent_.front();
  }
  auto chain = std::make_shared<Chain>(
      open_required(medium_, numbered_name(segment_prefix, segment), Access::read), owner_);
  if (chain->header().number != segment) {
    fail_damaged(chain->path(), format_text("it holds segment {}", chain->header().number));
  }
  starts_[segment] = chain->header().first_version;
  recent_.push_front(chain);
  if (recent_.size() > max_recent) recent_.pop_back();
  return chain;
}

const std::map<std::uint64_t, std::int64_t>& Catalog::starts(std::uint64_t least_segment) {
  starts_.erase(starts_.begin(), starts_.lower_bound(least_segment));
  starts_.erase(starts_.upper_bound(head_.last_segment), starts_.end());
  if (head_.durable == 0 || starts_.size() == head_.last_segment + 1 - least_segment) return starts_;
  for (const std::uint64_t segment : numbers_in(medium_, segment_prefix)) {
    if (segment < least_segment || segment > head_.last_segment || starts_.contains(segment)) continue;
    is_sound([&] { chain_in(segment); });
  }
  return starts_;
}

std::shared_ptr<Chain> Catalog::chain_of(std::int64_t version, std::uint64_t least_segment) {
  std::uint64_t above = head_.last_segment + 1;
  for (const auto& [segment, first_version] : starts(least_segment) | std::views::reverse) {
    if (first_version > version) {
      above = segment;
      continue;
    }
    std::shared_ptr<Chain> chain = chain_in(segment);
    // Else the version may lie in a segment that cannot be read.
    if (above == segment + 1) chain->reach(version);
    if (is_sound([&] { chain->reach(version); })) return chain;
    break;
  }
  chain_in(above - 1);
  fail_damaged(medium_.path(), format_text("none of its files holds version {}", version));
}

}  // namespace perdure::stream
