#include "server/replicated/relay.hpp"

#include <algorithm>
#include <utility>

namespace perdure::server::replicated {
namespace {

constexpr std::size_t relay_input_bytes = 128 * kib;
static_assert(RelayDesk::max_item_bytes + Session::max_request_overhead_bytes + relay_input_bytes + kib <=
              replica::max_request_bytes);

/// So many reads in a row, or so much data, cost less in a round trip of their own than in an update, which
/// every member runs, and whose reply every heap keeps.
constexpr std::size_t max_long_run_reads = 256;
constexpr std::size_t long_run_output_bytes = 16 * kib;
/// After a failure, so that a long pipeline need not wait out the timeout once for each batch.
constexpr std::chrono::milliseconds refusing_spell{250};

constexpr std::string_view unanswered_read = "no answer from the cluster";
constexpr std::string_view unanswered_update = "no answer from the cluster; a write may still take effect";

}  // namespace

class RelayDesk::Relay final : public Responder {
 public:
  Relay(RelayDesk& desk, std::function<void()> wake)
      : desk_(desk), wake_(std::move(wake)), session_(desk.context_) {}

  Step step(std::string_view input, Outbox& outbox) override {
    std::string& output = outbox.bytes();
    if (flight_) return collect(input, output);
    if (input.empty() && session_.is_between_requests()) return {.next = Step::Next::need_input};

    const std::string bookmark = session_.bookmark();
    batch_ = desk_.scout_.find_batch(bookmark, input, long_run_reads());
    if (!batch_.needs.has_items()) return session_.step(input, output);
    batch_.needs.has_change |= last_ending_ == Answer::Ending::needs_update;
    if (Clock::now() < refuses_until_) return refuse(input, output);

    const bool may_be_stale = desk_.uplink_.has_stale_reads() && !batch_.needs.has_change &&
                              last_ending_ != Answer::Ending::is_behind;
    flight_ = desk_.uplink_.send({.bookmark = bookmark,
                                  .input = input.substr(0, batch_.size_bytes),
                                  .is_update = batch_.needs.has_change,
                                  .needs_hints = batch_.needs.has_peek,
                                  .least_updates = may_be_stale ? std::optional(own_updates_) : std::nullopt},
                                 wake_);
    return {.next = Step::Next::wait};
  }

 private:
  [[nodiscard]] std::size_t long_run_reads() const {
    // A stale read must not depend on a quorum, so it never shares an update.
    if (desk_.uplink_.has_stale_reads()) return 1;
    return std::clamp<std::size_t>(long_run_output_bytes / (output_per_read_bytes_ + 1), 1,
                                   max_long_run_reads);
  }

  Step collect(std::string_view input, std::string& output) {
    if (!flight_->has_landed.load(std::memory_order_acquire)) return {.next = Step::Next::wait};
    const std::shared_ptr<const Flight> flight = std::exchange(flight_, nullptr);
    const std::optional<Answer>& answer = flight->answer;
    if (!answer) {
      refuses_until_ = Clock::now() + refusing_spell;
      return refuse(input, output);
    }
    last_ending_ = answer->ending;
    if (last_ending_ == Answer::Ending::is_behind) return {};
    if (batch_.needs.has_change) own_updates_ = answer->gauge.updates;
    session_.resume_at(answer->bookmark);
    for (const auto& [counter, amount] : answer->counts) {
      desk_.counters.add(counter, amount);
      if (counter == Counter::cmd_get)
        output_per_read_bytes_ = answer->output.size() / std::max<std::uint64_t>(amount, 1);
    }
    output.append(answer->output);
    return {.consumed_bytes = std::min(answer->consumed_bytes, batch_.size_bytes)};
  }

  Step refuse(std::string_view input, std::string& output) {
    last_ending_ = Answer::Ending::served;
    const Step step =
        desk_.scout_.refuse(session_.bookmark(), input.substr(0, batch_.size_bytes),
                            batch_.needs.has_change ? unanswered_update : unanswered_read, output);
    session_.resume_at(desk_.scout_.bookmark());
    return step;
  }

  RelayDesk& desk_;
  std::function<void()> wake_;
  /// It takes the steps that need no items, and is moved past the others.
  Session session_;
  Stretch batch_;
  std::shared_ptr<const Flight> flight_;
  Answer::Ending last_ending_ = Answer::Ending::served;
  /// A heap with this many updates has all that this connection has written.
  std::uint64_t own_updates_ = 0;
  /// In the last batch that had reads.
  std::size_t output_per_read_bytes_ = 0;
  Clock::time_point refuses_until_;
};

RelayDesk::RelayDesk(Host& host, Uplink& uplink, Counters& its_counters, Log its_log)
    : Desk(its_counters, std::move(its_log), relay_input_bytes),
      uplink_(uplink),
      scout_(host.settings()),
      store_(uplink),
      context_{host, store_, its_counters} {}

std::unique_ptr<Responder> RelayDesk::make_responder(std::function<void()> wake) {
  return std::make_unique<Relay>(*this, std::move(wake));
}

}  // namespace perdure::server::replicated
