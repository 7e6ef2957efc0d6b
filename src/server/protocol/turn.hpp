#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/codec.hpp"
#include "server/protocol/session.hpp"

namespace perdure::server::protocol {

/// A reply in many parts ends its step once it has written this much.
inline constexpr std::size_t step_output_goal_bytes = Session::max_step_output_bytes / 4;

/// One step, as a protocol sees it: what it is given, and what it decides.
struct Turn {
  Context& context;
  std::string_view input;
  std::string& output;

  /// How much input the step is done with. What has not yet arrived of it is dropped on arrival.
  std::uint64_t request_bytes = 0;
  std::size_t awaited_bytes = 0;
  Step::Next next = Step::Next::go_on;
  Refusal refusal{};

  /// Leaves the input alone until there are `size_bytes` of it.
  void await(std::size_t size_bytes) {
    awaited_bytes = size_bytes;
    postpone(Step::Next::need_input);
  }

  /// Whether all of the request is here. If not, the turn is over.
  [[nodiscard]] bool has_arrived() {
    if (input.size() >= request_bytes) return true;
    await(request_bytes);
    return false;
  }

  /// Whether the request may change items. If not, the turn is over: it is to be retried, or has been
  /// answered in the form of `refusal`.
  [[nodiscard]] bool admit() { return accept(context.store.admit()); }

  [[nodiscard]] bool accept(Admission admission) {
    if (admission == Admission::busy) postpone(Step::Next::retry);
    if (admission == Admission::refused) write_refusal(refusal, context.store.refusal_reason(), output);
    return admission == Admission::granted;
  }

  void close_silently() {
    next = Step::Next::close;
    refusal.form = Refusal::Form::silent;
  }

 private:
  void postpone(Step::Next until) {
    request_bytes = 0;
    next = until;
    refusal.form = Refusal::Form::silent;
  }
};

class Protocol {
 public:
  Protocol() = default;
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  virtual void serve(Turn& turn) = 0;
  /// As in lookahead.hpp.
  virtual std::size_t look_ahead(std::string_view input, Store& store) const = 0;

  // For a protocol in which a request can take several steps. `restore` is called on a new one.

  [[nodiscard]] virtual bool is_between_requests() const { return true; }
  virtual void save(Encoder& /*fields*/) const {}
  virtual void restore(Decoder& /*fields*/) {}
};

}  // namespace perdure::server::protocol
