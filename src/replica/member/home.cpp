#include "replica/member/home.hpp"

#include <algorithm>

#include "replica/options.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {

Home::Home(const std::filesystem::path& path, Service& service, MemberOptions options)
    : path_(std::filesystem::absolute(path)),
      options_(std::move(options)),
      service_name_(checked_service_name(service.name())) {
  Heap heap = Heap::open(path, options_.heap);
  directory_ = open_medium(path_, options_.heap);
  const std::optional<Identity> stored = Identity::load(*directory_);
  identity_ = stored ? *stored : first_identity(heap);
  id_ = identity_.id;
  check_identity();
  identity_.address = options_.address;
  // Roots without the file would be taken for a user's data. But a service may refuse such data, and then the
  // heap must stay a plain one.
  const bool is_seeded = !stored && !heap.roots().empty();
  if (!is_seeded && identity_ != stored) identity_.store(*directory_);
  machine_ = std::make_unique<Machine>(std::move(heap), path_, options_.heap, service, options_.workers,
                                       options_.debug ? std::optional(id_) : std::nullopt);
  if (is_seeded) {
    identity_.cluster = Uuid::generate();
    identity_.founders = {{id_, options_.address, true}};
    identity_.store(*directory_);
  }
  if (identity_.has_log && !has_state()) {
    fail(ErrorCode::damaged, "{}: the heap is not the one that this member has kept for cluster {}",
         path_.string(), identity_.cluster.to_string());
  }
}

Identity Home::first_identity(const Heap& heap) const {
  if (std::filesystem::exists(log_directory())) fail_damaged(path_.string(), "its file 'member' is missing");
  if (!heap.roots().empty() && options_.peers != std::vector{options_.address}) {
    fail(ErrorCode::invalid_argument,
         "{} holds data already, which the other members lack. To keep it, name only this member as a peer, "
         "and "
         "add the others afterwards. To join a cluster, name a new directory",
         path_.string());
  }
  return {std::max<MemberId>(random_word(), 1), service_name_, options_.address};
}

void Home::check_identity() const {
  if (identity_.service != service_name_) {
    fail(ErrorCode::schema_mismatch, "{} belongs to a member of the service '{}', not '{}'", path_.string(),
         identity_.service, service_name_);
  }
  if (identity_.has_log && !std::filesystem::is_directory(log_directory())) {
    fail(ErrorCode::damaged,
         "{} is missing, so this member has forgotten its votes. Move its directory away and start it again, "
         "and "
         "it copies the heap from the others",
         log_directory().string());
  }
  if (identity_.address == options_.address) return;
  MemberId found = 0;
  try {
    found = dial(identity_.address, {}, options_.secret, options_.election_timeout).welcome.id;
  } catch (const Error&) {
    return;  // It has moved.
  }
  if (found != id_) return;
  fail(ErrorCode::already_exists,
       "{} is a copy of member {}, which runs at {}. A new member starts with a new directory",
       path_.string(), format_id(id_), identity_.address);
}

Identity Home::identity() const {
  const std::lock_guard lock(mutex_);
  return identity_;
}

void Home::note_cluster(const Uuid& cluster, std::vector<Seat> founders) {
  Identity changed = identity();
  changed.cluster = cluster;
  changed.founders = std::move(founders);
  changed.store(*directory_);
  const std::lock_guard lock(mutex_);
  identity_ = std::move(changed);
}

void Home::note_log() {
  Identity changed = identity();
  changed.has_log = true;
  changed.store(*directory_);
  const std::lock_guard lock(mutex_);
  identity_ = std::move(changed);
}

bool Home::has_state() const {
  const Uuid cluster = machine_->cluster();
  const std::lock_guard lock(mutex_);
  return cluster != Uuid{} && cluster == identity_.cluster;
}

Home::View Home::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

void Home::set_view(View view) {
  for (Seat& seat : view.seats) seat.address = seat.id == id_ ? options_.address : address_of(seat);
  const std::lock_guard lock(mutex_);
  view_ = std::move(view);
}

void Home::set_copying(const Copying& copying) {
  const std::lock_guard lock(mutex_);
  copying_ = copying;
}

void Home::note_address(MemberId id, const std::string& address) {
  const std::lock_guard lock(mutex_);
  if (addresses_.size() > 4 * max_members) {
    std::erase_if(addresses_,
                  [&](const auto& known) { return find_seat(view_.seats, known.first) == nullptr; });
  }
  addresses_[id] = address;
}

std::string Home::address_of(const Seat& seat) const {
  const std::lock_guard lock(mutex_);
  const auto known = addresses_.find(seat.id);
  return known == addresses_.end() ? seat.address : known->second;
}

std::vector<std::string> Home::other_addresses() const {
  const View known = view();
  std::vector<std::string> addresses;
  const auto add = [&](const std::string& address) {
    if (address != options_.address && std::ranges::count(addresses, address) == 0)
      addresses.push_back(address);
  };
  if (const Seat* const leader = find_seat(known.seats, known.leader)) add(leader->address);
  for (const Seat& seat : known.seats) add(seat.address);
  for (const std::string& peer : options_.peers) add(peer);
  return addresses;
}

Asker Home::asker(Purpose purpose) const {
  const std::lock_guard lock(mutex_);
  return {{purpose, service_name_, identity_.cluster, id_, options_.address}, options_.secret};
}

Answer Home::status() const {
  const Tally tally = machine_->tally();
  const std::lock_guard lock(mutex_);
  Answer answer = {.cluster = identity_.cluster, .seats = view_.seats, .founders = identity_.founders};
  if (identity_.cluster == Uuid{}) {
    for (const std::string& peer : options_.peers) answer.founders.push_back({0, peer});
  }
  Role role = identity_.has_log ? Role::follower : Role::waiting;
  if (copying_.is_under_way) role = Role::copying;
  if (view_.is_leader) role = Role::leader;
  answer.status = {.id = id_,
                   .address = options_.address,
                   .cluster = identity_.cluster == Uuid{} ? "" : identity_.cluster.to_string(),
                   .service = service_name_,
                   .role = role,
                   .leader = view_.leader,
                   .term = view_.term,
                   .applied = machine_->position(),
                   .snapshot = view_.snapshot,
                   .entries_run = tally.entries,
                   .requests_run = tally.requests,
                   .requests_run_concurrently = tally.concurrent_requests,
                   .copies = copying_.copies,
                   .copied_bytes = copying_.done_bytes,
                   .copy_bytes = copying_.total_bytes,
                   .compared_at = tally.compared_at,
                   .diverged_at = tally.diverged_at};
  return answer;
}

void Home::complain(const std::string& line) {
  constexpr std::size_t max_recent = 32;
  {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    std::erase_if(complaints_, [&](const auto& old) { return now - old.second > std::chrono::minutes(1); });
    if (complaints_.size() == max_recent || !complaints_.emplace(line, now).second) return;
  }
  options_.on_log(line);
}

}  // namespace perdure::replica
