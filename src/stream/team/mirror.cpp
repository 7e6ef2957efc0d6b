#include "stream/team/mirror.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <numeric>

#include "base/checksum.hpp"
#include "medium/file_medium.hpp"
#include "medium/file_window.hpp"
#include "stream/stored/soundness.hpp"

namespace perdure::stream {
namespace {

constexpr Magic mirror_magic = {'P', 'D', 'M', 'I', 'R', 'R', 'O', 'R'};

struct PlanFields {
  std::uint64_t segment;
  std::int64_t version;
  std::uint64_t generation;
  std::uint64_t stage_bytes;
  std::uint64_t list_bytes;
  std::uint64_t list_checksum;
};

std::string stage_name(const Uuid& owner) { return owner.to_string() + ".stage"; }
std::string plan_name(const Uuid& owner) { return owner.to_string() + ".plan"; }

/// Nothing unless a whole header is there, for the version that `head` lacks.
std::optional<PlanFields> find_plan(Medium& folder, const Head& head) {
  const std::unique_ptr<File> plan = folder.open(plan_name(head.identity.owner), Access::read);
  if (!plan) return std::nullopt;
  std::optional<PlanFields> fields;
  is_sound([&] {
    fields = read_file_header(*plan, mirror_magic, head.identity.owner, Access::read).body_as<PlanFields>();
  });
  if (fields && fields->version == head.durable + 1 && fields->generation == head.generation) return fields;
  return std::nullopt;
}

/// A plan and then its stage. Empty if the crash came while the plan was arriving.
std::vector<std::byte> read_parcel(Medium& folder, const Head& head) {
  const std::optional<PlanFields> fields = find_plan(folder, head);
  if (!fields) return {};
  std::vector<std::byte> parcel(sizeof(FileHeader) + fields->list_bytes + fields->stage_bytes);
  open_required(folder, plan_name(head.identity.owner), Access::read)
      ->read(0, MutableBytes(parcel).first(parcel.size() - fields->stage_bytes));
  if (checksum(Bytes(parcel).subspan(sizeof(FileHeader), fields->list_bytes)) != fields->list_checksum)
    return {};
  open_required(folder, stage_name(head.identity.owner), Access::read)
      ->read(0, MutableBytes(parcel).last(fields->stage_bytes));
  return parcel;
}

Remainder unpack(Bytes parcel) {
  const auto fields = load_unaligned<FileHeader>(parcel.data()).body_as<PlanFields>();
  Remainder remainder{fields.segment, fields.version, fields.generation, {}};
  Decoder list(parcel.subspan(sizeof(FileHeader), fields.list_bytes), "a buddy's mirror");
  Decoder stage(parcel.last(fields.stage_bytes), "a buddy's mirror");
  while (!list.is_at_end()) {
    const std::uint64_t offset = list.number();
    const std::uint64_t size_bytes = list.number();
    remainder.writes.push_back({offset, (stage.is_at_end() ? list : stage).raw(size_bytes)});
  }
  return remainder;
}

/// The places in `heads` of those that have a file here.
std::vector<std::size_t> ranks_mirrored_in(const Medium* folder, std::span<const Head> heads) {
  std::vector<std::size_t> ranks;
  const std::vector<std::string> names = folder != nullptr ? folder->list() : std::vector<std::string>();
  for (std::size_t rank = 0; rank < heads.size() && !names.empty(); ++rank) {
    if (std::ranges::binary_search(names, stage_name(heads[rank].identity.owner))) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

std::vector<int> choose_buddies(std::span<const std::uint64_t> hosts) {
  std::vector<int> by_host(hosts.size());
  std::iota(by_host.begin(), by_host.end(), 0);
  std::ranges::sort(by_host, {},
                    [&](int rank) { return std::pair(hosts[static_cast<std::size_t>(rank)], rank); });
  std::map<std::uint64_t, std::size_t> counts;
  std::size_t fullest = 0;
  for (const std::uint64_t host : hosts) fullest = std::max(fullest, ++counts[host]);
  // A step of the fullest host's size leaves any host.
  const std::size_t step = fullest < hosts.size() ? fullest : 1;
  std::vector<int> buddies(hosts.size());
  for (std::size_t at = 0; at < hosts.size(); ++at) {
    buddies[static_cast<std::size_t>(by_host[at])] = by_host[(at + step) % hosts.size()];
  }
  return buddies;
}

std::unique_ptr<Medium> open_mirror_folder(const std::filesystem::path& mirror_dir, bool creates) {
  const std::string path = mirror_dir / format_text("perdure-mirrors-{}", ::geteuid());
  if (creates && ::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail_system(errno, path, "create the folder for mirrors, which the option mirror_dir places");
  }
  // Anyone may create names in /dev/shm.
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    if (!creates) return nullptr;
    fail(ErrorCode::io, "{} is not a private folder of this user's. Choose another mirror_dir", path);
  }
  return open_file_medium(path, {});
}

std::exception_ptr bring_mirrors_home(Team& team, const std::filesystem::path& mirror_dir,
                                      std::span<const Head> heads, RankLog* log) {
  std::exception_ptr failure;
  const auto attempt = [&](detail::FunctionRef<void()> step) {
    try {
      if (!failure) step();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  };
  std::unique_ptr<Medium> folder;
  std::vector<std::size_t> held;
  attempt([&] {
    folder = open_mirror_folder(mirror_dir, false);
    held = ranks_mirrored_in(folder.get(), heads);
    // A host of an earlier run may still have a file for the same rank.
    std::erase_if(held, [&](std::size_t rank) { return !find_plan(*folder, heads[rank]); });
  });
  // The ranks of one host all see its files. Each round, the first of those that offer one delivers it.
  while (true) {
    const int offered =
        held.empty() ? -1 : static_cast<int>(held[static_cast<std::size_t>(team.place()) % held.size()]);
    const std::vector<int> offers = team.gather(offered);
    if (std::ranges::max(offers) < 0) return failure;
    const auto first_to_offer = [&](int rank) {
      const auto found = std::ranges::find(offers, rank);
      return rank < 0 || found == offers.end() ? -1 : static_cast<int>(found - offers.begin());
    };
    std::vector<std::byte> out;
    const bool delivers = first_to_offer(offered) == team.place();
    if (delivers) attempt([&] { out = read_parcel(*folder, heads[static_cast<std::size_t>(offered)]); });
    std::vector<std::byte> in;
    team.transfer(delivers ? offered : -1, out, first_to_offer(team.place()), [&](std::uint64_t size_bytes) {
      attempt([&] { in.resize(size_bytes); });
      return MutableBytes(in);
    });
    if (!in.empty() && log != nullptr) attempt([&] { log->complete(unpack(in)); });
    std::erase_if(held, [&](std::size_t rank) { return first_to_offer(static_cast<int>(rank)) >= 0; });
  }
}

void discard_mirrors(const std::filesystem::path& mirror_dir, std::span<const Head> heads) {
  const std::unique_ptr<Medium> folder = open_mirror_folder(mirror_dir, false);
  for (const std::size_t rank : ranks_mirrored_in(folder.get(), heads)) {
    folder->remove(plan_name(heads[rank].identity.owner));
    folder->remove(stage_name(heads[rank].identity.owner));
  }
}

Mirror::Mirror(Team& team, std::unique_ptr<Medium> folder, int buddy, int ward, const Uuid& wards_owner)
    : team_(team),
      folder_(std::move(folder)),
      buddy_(buddy),
      ward_(ward),
      stage_{stage_name(wards_owner)},
      plan_{plan_name(wards_owner)} {}

bool Mirror::pass(Bytes out, Held& held) {
  return team_.transfer(buddy_, out, ward_, [&](std::uint64_t size_bytes) {
    try {
      if (!held.window || held.window->bytes().size() < size_bytes) {
        const std::uint64_t room_bytes = align_up(std::max<std::uint64_t>(size_bytes, 1), page_bytes());
        held.window = folder_->open_or_create(held.name)->map(0, room_bytes, 0, Access::write);
        fault_in(held.window->bytes(), held.name);
      }
      return held.window->bytes();
    } catch (const Error&) {
      // The ward then waits for its own medium.
      held.window.reset();
      return MutableBytes();
    }
  });
}

bool Mirror::send_stage(Bytes stage) { return pass(stage, stage_); }

bool Mirror::send_plan(const Uuid& owner, const Remainder* remainder, std::size_t staged_writes) {
  Encoder plan;
  if (remainder != nullptr) {
    Encoder list;
    std::uint64_t stage_bytes = 0;
    for (std::size_t at = 0; at < remainder->writes.size(); ++at) {
      const Write& write = remainder->writes[at];
      list.number(write.offset);
      list.number(write.bytes.size());
      if (at < staged_writes) {
        stage_bytes += write.bytes.size();
      } else {
        list.raw(write.bytes);
      }
    }
    const PlanFields fields{remainder->segment, remainder->version,  remainder->generation,
                            stage_bytes,        list.bytes().size(), checksum(list.bytes())};
    plan.raw(bytes_of(make_file_header(mirror_magic, owner, bytes_of(fields), 0)));
    plan.raw(list.bytes());
  }
  return pass(plan.bytes(), plan_) && remainder != nullptr;
}

void Mirror::discard() {
  folder_->remove(plan_.name);
  folder_->remove(stage_.name);
}

}  // namespace perdure::stream
