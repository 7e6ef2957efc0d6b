#include "server/replicated/scout.hpp"

#include "server/cache/cache.hpp"

namespace perdure::server::replicated {
namespace {

/// Only a request that comes first can take a batch past this.
constexpr std::size_t batch_goal_bytes = 256 * kib;
constexpr std::size_t max_requests_per_batch = 4096;

}  // namespace

void Needs::add(const Needs& other) {
  reads += other.reads;
  has_change |= other.has_change;
  has_peek |= other.has_peek;
  has_usage |= other.has_usage;
}

UnixTime EmptyStore::now() const { return wall_clock(); }

Presence EmptyStore::read(std::string_view /*key*/, Bump bump, FunctionRef<void(const Item&)> /*look*/) {
  needs_.add({.reads = 1, .has_peek = bump == Bump::no});
  return Presence::absent;
}

std::uint64_t EmptyStore::read_some(std::uint64_t /*cursor*/,
                                    FunctionRef<void(std::string_view key, const Item&)> /*look*/) {
  needs_.add({.reads = 1, .has_peek = true});
  return 0;
}

Admission EmptyStore::admit() {
  needs_.has_change = true;
  return Admission::granted;
}

Usage EmptyStore::usage() const {
  needs_.has_usage = true;
  return {};
}

Step Scout::take_step(std::string_view input, Needs& needs) {
  output_.clear();
  const Step step = session_.step(input, output_);
  const Needs asked = store_.take_needs();
  // A write asks to be admitted before its data has arrived.
  if (step.next != Step::Next::need_input) needs.add(asked);
  return step;
}

Scout::Sighting Scout::find_request(std::string_view input) {
  Sighting request;
  Step step;
  do {
    step = take_step(input.substr(request.size_bytes), request.needs);
    request.size_bytes += step.consumed_bytes;
  } while (step.next == Step::Next::go_on && !session_.is_between_requests());
  request.is_local = host_.take_was_asked() || request.needs.has_usage || step.next == Step::Next::close;
  request.is_whole = step.next == Step::Next::go_on;
  return request;
}

Stretch Scout::find_batch(std::string_view bookmark, std::string_view input, std::size_t long_run_reads) {
  session_.resume_at(bookmark);
  const Sighting first = find_request(input);
  if (!first.needs.has_items()) return {};
  // How a line is served can depend on how much of it is here, so the service must see as much as the scout.
  if (!first.is_whole) return {input.size(), first.needs};

  Stretch batch = {first.size_bytes, first.needs};
  Stretch up_to_last_change = first.needs.has_change ? batch : Stretch{};
  const auto is_in_long_run = [&] {
    return batch.needs.reads - up_to_last_change.needs.reads >= long_run_reads;
  };
  for (std::size_t count = 1; count < max_requests_per_batch && batch.size_bytes < input.size(); ++count) {
    const Sighting request = find_request(input.substr(batch.size_bytes));
    if (request.is_local || !request.is_whole || batch.size_bytes + request.size_bytes > batch_goal_bytes)
      break;
    if (request.needs.has_change && is_in_long_run()) break;
    batch.size_bytes += request.size_bytes;
    batch.needs.add(request.needs);
    if (request.needs.has_change) up_to_last_change = batch;
    if (batch.needs.has_change && is_in_long_run()) return up_to_last_change;
  }
  return batch;
}

Step Scout::refuse(std::string_view bookmark, std::string_view batch, std::string_view reason,
                   std::string& output) {
  session_.resume_at(bookmark);
  std::size_t consumed_bytes = 0;
  do {
    Needs needs;
    const Step step = take_step(batch.substr(consumed_bytes), needs);
    consumed_bytes += step.consumed_bytes;
    if (step.next != Step::Next::go_on) break;
    if (!needs.has_items()) {
      output.append(output_);
      continue;
    }
    write_refusal(step.refusal, reason, output);
    if (step.refusal.form == Refusal::Form::breaking) return {consumed_bytes, Step::Next::close};
  } while (consumed_bytes < batch.size());
  return {consumed_bytes};
}

}  // namespace perdure::server::replicated
