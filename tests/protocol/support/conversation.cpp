#include "protocol/support/conversation.hpp"

namespace perdure::testing {

using server::Counter;
using server::Session;
using Next = server::Step::Next;

void LoneHost::reset_totals() {
  for (std::size_t index = 0; index < static_cast<std::size_t>(Counter::count); ++index) {
    counters.add(static_cast<Counter>(index), 0 - total(static_cast<Counter>(index)));
  }
}

std::string Conversation::send(std::string_view bytes) {
  // A dump may pass over parts of the store that hold nothing live, but not for ever.
  constexpr int max_idle_steps = 1000;
  steps_.clear();
  std::string output;
  if (is_closed()) return output;
  input_.append(bytes);
  std::string_view rest = input_;
  int idle_steps = 0;
  do {
    const std::size_t step_count = steps_.size();
    rest.remove_prefix(take_step(rest, output));
    idle_steps = steps_.size() == step_count ? idle_steps + 1 : 0;
    insist(idle_steps < max_idle_steps, "steps make progress");
  } while (next_ == Next::go_on);
  input_.erase(0, input_.size() - rest.size());
  return output;
}

std::string Conversation::send_in_pieces(std::string_view bytes, std::size_t piece_bytes) {
  std::string output;
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes)
    output += send(bytes.substr(at, piece_bytes));
  return output;
}

std::vector<std::uint64_t> Conversation::counts() const {
  std::vector<std::uint64_t> values(static_cast<std::size_t>(Counter::count));
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = host.total(static_cast<Counter>(index));
  return values;
}

std::size_t Conversation::take_step(std::string_view input, std::string& output) {
  const bool is_busy = store.admission == server::Admission::busy;
  const std::vector<std::uint64_t> counts_before = is_busy ? counts() : std::vector<std::uint64_t>();
  const std::size_t output_before = output.size();
  const server::Step step = session_.step(input, output);
  store.end_step();
  next_ = step.next;

  const std::size_t written_bytes = output.size() - output_before;
  const std::uint64_t item_bytes = host.given.max_item_bytes;
  const bool has_effect = step.consumed_bytes != 0 || written_bytes != 0;
  insist(step.consumed_bytes <= input.size(), "a step consumes only what is there");
  insist(written_bytes <= Session::max_step_output_bytes + item_bytes, "a step's output is bounded");
  insist(written_bytes == 0 || step.refusal.form != server::Refusal::Form::silent,
         "a reply can be taken back");
  if (next_ == Next::need_input) {
    insist(input.size() - step.consumed_bytes < item_bytes + Session::max_request_overhead_bytes,
           "the input that waits is bounded");
  }
  if (next_ == Next::retry) {
    insist(is_busy && !has_effect && counts() == counts_before, "a retry leaves no trace");
  }
  if (has_effect) steps_.push_back({step.refusal, written_bytes});
  return step.consumed_bytes;
}

}  // namespace perdure::testing
