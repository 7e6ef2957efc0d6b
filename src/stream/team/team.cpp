#include "stream/team/team.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include "base/error.hpp"

namespace perdure::stream {
namespace {

void check_transport(int result) {
  if (result == 0) return;
  fail(ErrorCode::io, "a store cannot reach the other ranks. With MPI, close it before MPI_Finalize");
}

}  // namespace

Team::Team(const pd_group& group) {
  if (group.size < 1 || group.rank < 0 || group.rank >= group.size || group.all_gather == nullptr ||
      group.exchange == nullptr || group.start_minimum == nullptr || group.finish_minimum == nullptr ||
      group.release == nullptr) {
    if (group.release != nullptr) group.release(group.context, 0);
    fail(ErrorCode::invalid_argument,
         "the group of ranks is not valid. With MPI, call MPI_Init first and MPI_Finalize only later, and "
         "give a communicator that is neither null nor between two groups");
  }
  group_ = group;
}

Team::~Team() {
  if (group_) group_->release(group_->context, is_in_step_ ? 1 : 0);
}

void Team::gather_bytes(Bytes own, MutableBytes all) {
  if (group_) return check_transport(group_->all_gather(group_->context, own.data(), all.data(), own.size()));
  std::ranges::copy(own, all.begin());
}

void Team::exchange(int to, Bytes out, int from, MutableBytes in) {
  if (to < 0 && from < 0) return;
  check_transport(group_->exchange(group_->context, to, out.data(), to < 0 ? 0 : out.size(), from, in.data(),
                                   from < 0 ? 0 : in.size()));
}

void Team::together(detail::FunctionRef<void()> step) {
  std::exception_ptr failure;
  auto code = ErrorCode{};
  std::array<char, 1024> message{};
  try {
    step();
  } catch (const std::exception& error) {
    failure = std::current_exception();
    const auto* known = dynamic_cast<const Error*>(&error);
    code = known != nullptr ? known->code() : ErrorCode::io;
    std::string_view(error.what()).copy(message.data(), message.size() - 1);
  }
  const std::vector<ErrorCode> codes = gather(code);
  const auto first = std::ranges::find_if(codes, [](ErrorCode each) { return each != ErrorCode{}; });
  if (first == codes.end()) return;
  const auto messages = gather(message);
  if (failure) std::rethrow_exception(failure);
  const auto rank = static_cast<std::size_t>(first - codes.begin());
  fail(*first, "rank {} has failed: {}", rank, messages[rank].data());
}

bool Team::transfer(int to, Bytes out, int from, detail::FunctionRef<MutableBytes(std::uint64_t)> make_room) {
  const auto answer = [&](bool yes) {
    const std::uint64_t given = yes ? 1 : 0;
    std::uint64_t received = 0;
    exchange(from, bytes_of(given), to, mutable_bytes_of(received));
    return received != 0;
  };
  const std::uint64_t out_bytes = out.size();
  std::uint64_t in_bytes = 0;
  exchange(to, bytes_of(out_bytes), from, mutable_bytes_of(in_bytes));
  MutableBytes in = from >= 0 ? make_room(in_bytes) : MutableBytes();
  const bool has_room = in.size() >= in_bytes;
  in = in.first(has_room ? in_bytes : 0);
  if (!answer(has_room)) out = {};
  while (!out.empty() || !in.empty()) {
    const Bytes sent = out.first(std::min<std::size_t>(out.size(), gib));
    const MutableBytes received = in.first(std::min<std::size_t>(in.size(), gib));
    exchange(sent.empty() ? -1 : to, sent, received.empty() ? -1 : from, received);
    out = out.subspan(sent.size());
    in = in.subspan(received.size());
  }
  // A send can end before its bytes have arrived.
  return answer(has_room);
}

std::optional<Team::Marks> Team::finish_search(bool waits) {
  if (!is_searching_) return std::nullopt;
  std::array<std::int64_t, 2> least{};
  int has_ended = 0;
  check_transport(group_->finish_minimum(group_->context, waits ? 1 : 0, &has_ended, least.data()));
  is_searching_ = has_ended == 0;
  if (is_searching_) return std::nullopt;
  if (searches_ % 2 == 0) return Marks{least[0], least_copied_, -least[1]};
  least_copied_ = least[1];
  return Marks{least[0]};
}

std::optional<Team::Marks> Team::poll_least() { return finish_search(false); }

void Team::offer(const Marks& own) {
  if (!group_ || is_searching_) return;
  // The searches take turns at the second number.
  const std::array<std::int64_t, 2> marks = {own.durable, searches_ % 2 == 0 ? own.copied : -own.failed};
  check_transport(group_->start_minimum(group_->context, marks.data()));
  is_searching_ = true;
  ++searches_;
}

Team::Marks Team::settle_least(const Marks& own) {
  struct Standing {
    Marks marks;
    std::int64_t searches;
  };
  Marks least = own;
  std::int64_t most_searches = 0;
  for (const Standing& standing : gather(Standing{own, searches_})) {
    least = {std::min(least.durable, standing.marks.durable), std::min(least.copied, standing.marks.copied),
             std::max(least.failed, standing.marks.failed)};
    most_searches = std::max(most_searches, standing.searches);
  }
  // Each search that any rank has started needs them all.
  for (finish_search(true); searches_ < most_searches; finish_search(true)) offer(own);
  is_in_step_ = true;
  return least;
}

}  // namespace perdure::stream
