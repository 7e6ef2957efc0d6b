#include "stream/team/restart.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/checksum.hpp"
#include "stream/stored/directory.hpp"
#include "stream/stored/soundness.hpp"

namespace perdure::stream {
namespace {

std::uint64_t host_mark() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return checksum(bytes_of(name));
}

/// Above `known`, and above those of earlier opens that this one cannot know of.
std::uint64_t generation_after(std::uint64_t known) {
  constexpr unsigned random_bits = 16;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const auto now_ms = static_cast<std::uint64_t>(std::max<std::int64_t>(now.time_since_epoch().count(), 0));
  // The lowest bit is left for a restore, which takes a second generation.
  return std::max((known >> random_bits) + 1, now_ms) << random_bits | (random_word() & 0xfffe);
}

/// A version that a rank could restart from.
struct Offer {
  std::int64_t version = 0;
  std::uint64_t timeline = 0;

  bool operator==(const Offer&) const = default;
};

/// What each rank tells the others.
struct Report {
  Uuid owner;
  log::Anchor anchor;
  std::uint64_t host;
  std::uint64_t proposed_run;
  std::uint64_t proposed_generation;
  std::uint64_t stages;
  std::int64_t archive_every;  ///< 0 without an archive.
};

class Restarter {
 public:
  Restarter(const std::filesystem::path& store, int rank, const StoreOptions& options, Team& team)
      : store_(store), rank_(rank), options_(options), team_(team) {}

  Restart run() {
    team_.together([&] { look(); });
    share_reports();
    team_.together([&] { check_membership(); });
    if (team_.size() > 1) {
      const std::exception_ptr failure =
          bring_mirrors_home(team_, options_.mirror_dir, heads_, result_.log.get());
      team_.together([&] {
        if (failure) std::rethrow_exception(failure);
      });
      share_reports();
    }
    const std::int64_t version = newest_on_all([&](std::int64_t limit) { return best_offer(limit); });
    if (team_.size() > 1 && result_.archive) {
      result_.archived_by_all =
          newest_on_all([&](std::int64_t limit) { return sound_copy(std::min(limit, version)); });
    }
    team_.together([&] {
      if (version == 0) check_that_nothing_is_lost();
      if (is_restored_) check_copy(version);
      if (options_.stage_bytes != 0 && team_.size() > 1) meet_buddy();
    });
    team_.together([&] { go_to(version); });
    return std::move(result_);
  }

 private:
  void look() {
    result_.log = RankLog::find(store_, rank_, options_);
    if (!options_.archive.empty()) {
      result_.archive = std::make_unique<Archive>(options_, rank_);
      copies_ = result_.archive->versions();
    }
    identity_ = {Uuid::generate(), static_cast<std::uint64_t>(rank_)};
    if (result_.log) identity_ = result_.log->head().identity;
    const std::optional<Identity> archived = identity_in_archive();
    if (archived && !result_.log) identity_ = *archived;
    if (archived && archived->owner != identity_.owner) {
      fail(ErrorCode::already_exists,
           "{} holds the copies of another store than {}. Give each its own archive",
           options_.archive.string(), store_.string());
    }
    if (!result_.log || result_.log->head().durable == 0) return;
    // Copies above the log's end count, unless the log was cut back and has gone on without the archive.
    const std::int64_t durable = result_.log->head().durable;
    const std::uint64_t generation = result_.log->origin_of(durable).generation;
    std::erase_if(copies_, [&](std::int64_t copy) {
      return copy > durable && result_.archive->open(copy).origin_of(copy).generation < generation;
    });
  }

  /// That of the newest copy that can be read.
  std::optional<Identity> identity_in_archive() {
    for (const std::int64_t copy : copies_ | std::views::reverse) {
      if (const std::optional<Chain> chain = open_if_sound(copy)) {
        newest_copy_generation_ = chain->origin_of(copy).generation;
        return chain->header().identity;
      }
    }
    if (!copies_.empty() && !result_.log) return result_.archive->open(copies_.back()).header().identity;
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Chain> open_if_sound(std::int64_t copy) const {
    std::optional<Chain> chain;
    is_sound([&] { chain = result_.archive->open(copy); });
    return chain;
  }

  void share_reports() {
    const Head head = result_.log ? result_.log->head() : Head{.identity = identity_};
    reports_ = team_.gather(Report{identity_.owner, head.to_anchor(), host_mark(), random_word() | 1,
                                   generation_after(std::max(head.generation, newest_copy_generation_)),
                                   options_.stage_bytes != 0 ? 1U : 0U,
                                   result_.archive ? options_.archive_every : 0});
    heads_.clear();
    for (const Report& report : reports_) heads_.push_back(Head::from(report.owner, report.anchor));
  }

  void check_membership() {
    if (!team_.is_group()) return;
    const auto size = static_cast<std::uint64_t>(team_.size());
    const auto refuse_ranks = [&](std::uint64_t ranks) {
      fail(ErrorCode::schema_mismatch, "{} was written by {} ranks, and this run has {}. Start it with {}",
           store_.string(), ranks, size, ranks);
    };
    std::uint64_t run = 0;
    for (std::size_t rank = 0; rank < size; ++rank) {
      const Identity& other = heads_[rank].identity;
      if (other.ranks != 0 && other.ranks != size) refuse_ranks(other.ranks);
      if (run == 0) run = other.run;
      if (other.run != 0 && other.run != run) {
        fail(ErrorCode::schema_mismatch,
             "{}: the directory of rank {} is of another store than those before it", store_.string(), rank);
      }
      if (reports_[rank].stages != reports_[0].stages ||
          reports_[rank].archive_every != reports_[0].archive_every) {
        fail(ErrorCode::invalid_argument,
             "ranks 0 and {} differ in the options stage, archive or archive_every", rank);
      }
    }
    // The ranks may have opened it one by one so far.
    if (const std::vector<int> ranks = run == 0 ? list_ranks(store_) : std::vector<int>();
        !ranks.empty() && ranks.back() >= team_.size()) {
      refuse_ranks(static_cast<std::uint64_t>(ranks.back()) + 1);
    }
    identity_.ranks = size;
    identity_.run = run != 0 ? run : reports_[0].proposed_run;
  }

  [[nodiscard]] bool has_locally(std::int64_t version) const {
    return result_.log && version >= result_.log->head().oldest && version <= result_.log->head().durable;
  }

  [[nodiscard]] std::int64_t newest_copy(std::int64_t limit) const {
    const auto above = std::ranges::upper_bound(copies_, limit);
    return above == copies_.begin() ? 0 : above[-1];
  }

  [[nodiscard]] Offer sound_copy(std::int64_t limit) const {
    for (std::int64_t copy = newest_copy(limit); copy != 0; copy = newest_copy(copy - 1)) {
      if (const std::optional<Chain> chain = open_if_sound(copy))
        return {copy, chain->origin_of(copy).timeline};
    }
    return {};
  }

  /// The newest version up to `limit`. It notes where that is.
  Offer best_offer(std::int64_t limit) {
    const std::int64_t kept = result_.log ? std::min(limit, result_.log->head().durable) : 0;
    const Offer local = has_locally(kept) ? Offer{kept, result_.log->origin_of(kept).timeline} : Offer{};
    const std::int64_t copy = newest_copy(limit);
    Offer archived;
    if (copy > local.version) archived = {copy, result_.archive->open(copy).origin_of(copy).timeline};
    if (copy == local.version) archived = sound_copy(copy);
    is_restored_ = std::pair(archived.version, archived.timeline) > std::pair(local.version, local.timeline);
    return is_restored_ ? archived : local;
  }

  /// The last call of `offer_up_to` gave the result.
  std::int64_t newest_on_all(detail::FunctionRef<Offer(std::int64_t limit)> offer_up_to) {
    for (std::int64_t limit = StoreOptions::all_versions;;) {
      Offer own;
      team_.together([&] { own = offer_up_to(limit); });
      const std::vector<Offer> offers = team_.gather(own);
      if (std::ranges::count(offers, own) == std::ssize(offers)) return own.version;
      const auto [least, most] = std::ranges::minmax(offers, {}, &Offer::version);
      limit = least.version == most.version ? least.version - 1 : least.version;
    }
  }

  /// Starting from nothing is right only if some rank's first snapshot was still under way.
  void check_that_nothing_is_lost() const {
    const auto furthest = std::ranges::max_element(heads_, {}, &Head::durable);
    const auto refuse = [&](std::string_view cause) {
      fail(ErrorCode::not_found,
           "{}: the ranks have no version in common: {}. Bring the missing files back, or give the option "
           "archive. To start from nothing, remove the store and its archive",
           store_.string(), cause);
    };
    const auto lost = std::ranges::find(heads_, 0, &Head::generation);
    if (lost != heads_.end() && furthest->durable != 0) {
      refuse(format_text("the directory of rank {} is gone, while rank {} has version {}",
                         lost - heads_.begin(), furthest - heads_.begin(), furthest->durable));
    }
    if (team_.size() > 1 && result_.log &&
        (result_.log->head().oldest > 1 || result_.log->head().common > 0)) {
      refuse(format_text("rank {} has versions {} to {}, and another has none of them", rank_,
                         result_.log->head().oldest, result_.log->head().durable));
    }
    if (!copies_.empty() && !has_locally(copies_.back())) {
      refuse(format_text("the archive has version {} of rank {}, but not of all", copies_.back(), rank_));
    }
  }

  /// Before any rank drops a version for its sake.
  void check_copy(std::int64_t version) const { result_.archive->open(version).check(version); }

  void meet_buddy() {
    std::vector<std::uint64_t> hosts;
    std::ranges::transform(reports_, std::back_inserter(hosts), &Report::host);
    const std::vector<int> buddies = choose_buddies(hosts);
    const auto place = static_cast<std::size_t>(team_.place());
    const auto ward = static_cast<std::size_t>(std::ranges::find(buddies, team_.place()) - buddies.begin());
    result_.buddy = buddies[place];
    result_.buddy_is_remote = hosts[static_cast<std::size_t>(result_.buddy)] != hosts[place];
    result_.mirror = std::make_unique<Mirror>(team_, open_mirror_folder(options_.mirror_dir, true),
                                              result_.buddy, static_cast<int>(ward), reports_[ward].owner);
  }

  void go_to(std::int64_t version) {
    const std::uint64_t generation =
        std::ranges::max(reports_, {}, &Report::proposed_generation).proposed_generation;
    // A copy above the log's end would count again if the log were lost, so it goes first.
    if (result_.archive) result_.archive->resume(version);
    if (!result_.log) {
      StoreOptions creating = options_;
      creating.shared.create = creating.shared.create || is_restored_;
      result_.log = RankLog::create(store_, identity_, creating);
    } else {
      // Its creator may have died before its name was durable.
      make_rank_directory(store_, rank_, options_.shared);
    }
    // A rank on its own stays on its timeline, where the others may follow it.
    const auto writer = [&](std::uint64_t timeline) {
      return Origin{generation, team_.is_group() ? generation : timeline};
    };
    if (is_restored_) {
      const StoredVersion stored = result_.archive->open(version).all_of(version);
      result_.log->restore(stored, identity_, writer(stored.origin.timeline));
    } else {
      result_.log->resume(version, identity_, writer(result_.log->head().timeline));
    }
    if (team_.size() > 1) discard_mirrors(options_.mirror_dir, heads_);
  }

  const std::filesystem::path& store_;
  int rank_;
  const StoreOptions& options_;
  Team& team_;
  Restart result_;
  Identity identity_;
  std::vector<std::int64_t> copies_;
  std::uint64_t newest_copy_generation_ = 0;
  bool is_restored_ = false;
  std::vector<Report> reports_;
  std::vector<Head> heads_;
};

}  // namespace

Restart restart(const std::filesystem::path& store, int rank, const StoreOptions& options, Team& team) {
  return Restarter(store, rank, options, team).run();
}

}  // namespace perdure::stream
