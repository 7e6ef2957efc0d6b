#pragma once

// A rank's stage is held by its buddy, in files in memory on the buddy's host. When one rank dies MPI ends
// them all, so the copy has to outlast the buddy's process. The next collective open brings it home.
//
// Crash invariants:
//  1. The plan is sent only after the stage has arrived, and the rank's own part is durable.
//  2. A stage is sent only once the version before it is durable, so it replaces nothing that is needed.

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "stream/team/team.hpp"
#include "stream/writing/rank_log.hpp"

namespace perdure::stream {

/// Each rank's buddy, given its host. Each is the buddy of one other, on another host if enough are.
std::vector<int> choose_buddies(std::span<const std::uint64_t> hosts);

/// The private folder in `mirror_dir` that holds this user's mirrors. Null if it is missing and not
/// `creates`.
std::unique_ptr<Medium> open_mirror_folder(const std::filesystem::path& mirror_dir, bool creates);

/// Collective. Gives each rank what any host holds for it, and `log`, if not null, completes its version with
/// that. `heads` has every rank's. The caller passes this rank's failure on.
std::exception_ptr bring_mirrors_home(Team& team, const std::filesystem::path& mirror_dir,
                                      std::span<const Head> heads, RankLog* log);
/// Removes what this host holds for any of these ranks.
void discard_mirrors(const std::filesystem::path& mirror_dir, std::span<const Head> heads);

/// Sends this rank's stage to its buddy, and holds that of its ward: the rank whose buddy it is.
class Mirror {
 public:
  Mirror(Team& team, std::unique_ptr<Medium> folder, int buddy, int ward, const Uuid& wards_owner);

  // Each is collective, and returns whether the buddy now holds it. A rank that has failed sends nothing.
  bool send_stage(Bytes stage);
  /// The first of the writes are those of the stage, in its order.
  bool send_plan(const Uuid& owner, const Remainder* remainder, std::size_t staged_writes);

  /// Once the ward needs it no more.
  void discard();

 private:
  /// A file in memory, which stays mapped.
  struct Held {
    std::string name;
    std::unique_ptr<Window> window{};
  };
  bool pass(Bytes out, Held& held);

  Team& team_;
  std::unique_ptr<Medium> folder_;
  int buddy_;
  int ward_;
  Held stage_;
  Held plan_;
};

}  // namespace perdure::stream
