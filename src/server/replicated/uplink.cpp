#include "server/replicated/uplink.hpp"

#include <array>
#include <utility>

#include "base/format.hpp"

namespace perdure::server::replicated {
namespace {

/// How long hints gather if no write takes them along.
constexpr std::chrono::milliseconds idle_upkeep_rest{50};
constexpr std::chrono::milliseconds busy_upkeep_rest{10};
/// Further hints are dropped. Their items give new ones when they are next read.
constexpr std::size_t max_hints_bytes = 256 * kib;

replica::ClientOptions with_reads(replica::ClientOptions options, replica::Reads reads) {
  options.reads = reads;
  return options;
}

}  // namespace

Uplink::Uplink(const Settings& settings, const replica::ClientOptions& options, const CacheService& service,
               const replica::Member& member, Log log)
    : rules_{.max_item_bytes = settings.max_item_bytes,
             .largest_limit_bytes = service.bulletin().largest_limit_bytes,
             .evicts = settings.evicts,
             .allows_flush = settings.allows_flush,
             .allows_dump = settings.allows_dump,
             .allows_shutdown = settings.allows_shutdown},
      service_(service),
      member_(member),
      log_(std::move(log)),
      unsent_limit_bytes_(settings.prefers_stored_limit ? 0 : settings.memory_limit_bytes),
      client_(service_name, with_reads(options, replica::Reads::linearizable)) {
  if (options.reads == replica::Reads::stale) stale_client_.emplace(service_name, options);
  upkeep_.start("perdure-upkeep", [this] { return do_upkeep(); });
}

std::shared_ptr<const Flight> Uplink::send(const Errand& errand, std::function<void()> on_landing) {
  const std::string request = encode(Batch{.is_update = errand.is_update,
                                           .rules = rules_,
                                           .least_updates = errand.least_updates.value_or(0),
                                           .bookmark = errand.bookmark,
                                           .least_time = errand.least_updates ? wall_clock() : never,
                                           .input = errand.input});
  auto flight = std::make_shared<Flight>();
  auto on_reply = [this, flight, on_landing = std::move(on_landing)](std::string_view reply,
                                                                     const Error* failure) {
    land(*flight, reply, failure);
    on_landing();
  };
  if (errand.least_updates && stale_client_) {
    stale_client_->read(request, std::move(on_reply));
    return flight;
  }
  if (errand.is_update || errand.needs_hints) {
    const std::lock_guard lock(sending_mutex_);
    send_chores(false);
  }
  errand.is_update ? client_.update(request, std::move(on_reply))
                   : client_.read(request, std::move(on_reply));
  return flight;
}

void Uplink::land(Flight& flight, std::string_view reply, const Error* failure) noexcept {
  try {
    if (failure != nullptr) throw Error(*failure);
    flight.reply = reply;
    const Answer& answer = flight.answer.emplace(decode_answer(flight.reply));
    const std::lock_guard lock(mutex_);
    is_failing_ = false;
    if (answer.gauge.updates > gauge_.updates) gauge_ = answer.gauge;
    if (hints_.size() < max_hints_bytes) hints_.append(answer.hints);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  flight.has_landed.store(true, std::memory_order_release);
}

void Uplink::complain(std::string_view failure) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_failing_, true)) log_(format_text("requests get SERVER_ERROR: {}", failure));
}

void Uplink::send_chores(bool sweeps) {
  std::string hints;
  std::uint64_t limit_bytes = 0;
  {
    const std::lock_guard lock(mutex_);
    if (hints_.empty() && unsent_limit_bytes_ == 0 && !sweeps) return;
    hints.swap(hints_);
    limit_bytes = std::exchange(unsent_limit_bytes_, 0);
    ++chores_under_way_;
  }
  client_.update(encode(Chores{limit_bytes, sweeps, rules_.evicts, hints}),
                 [this, limit_bytes](std::string_view /*reply*/, const Error* failure) {
                   const std::lock_guard lock(mutex_);
                   --chores_under_way_;
                   if (failure != nullptr && limit_bytes != 0) unsent_limit_bytes_ = limit_bytes;
                 });
}

bool Uplink::needs_sweep() const {
  const CacheService::Bulletin bulletin = service_.bulletin();
  const Usage& usage = bulletin.gauge.usage;
  const bool has_dead = bulletin.next_death != never && bulletin.next_death <= wall_clock();
  const bool has_excess = rules_.evicts && usage.bytes > usage.limit_bytes && usage.items > 1;
  return (has_dead || has_excess) && member_.status().role == replica::Role::leader;
}

Clock::duration Uplink::do_upkeep() {
  const bool sweeps = needs_sweep();
  const std::lock_guard sending(sending_mutex_);
  std::unique_lock lock(mutex_);
  const bool is_busy = sweeps || hints_.size() >= max_hints_bytes / 8;
  const bool is_free = chores_under_way_ == 0;
  lock.unlock();
  if (is_free) send_chores(sweeps);
  return is_busy ? busy_upkeep_rest : idle_upkeep_rest;
}

Usage Uplink::usage() const {
  const Gauge applied = service_.bulletin().gauge;
  const std::lock_guard lock(mutex_);
  return (gauge_.updates > applied.updates ? gauge_ : applied).usage;
}

void Uplink::report(StatSink sink) const {
  constexpr std::array<std::string_view, 4> roles = {"waiting", "copying", "follower", "leader"};
  const replica::MemberStatus status = member_.status();
  const auto id = [](replica::MemberId member) {
    return member == 0 ? "none" : format_text("{:016x}", member);
  };
  sink("perdure_durability", "replicated");
  sink("perdure_reads", has_stale_reads() ? "stale" : "linearizable");
  sink("perdure_cluster", status.cluster.empty() ? "none" : status.cluster);
  sink("perdure_member", id(status.id));
  sink("perdure_role", roles.at(static_cast<std::size_t>(status.role)));
  sink("perdure_leader", id(status.leader));
  sink("perdure_term", std::to_string(status.term));
  sink("perdure_applied", std::to_string(status.applied));
}

}  // namespace perdure::server::replicated
