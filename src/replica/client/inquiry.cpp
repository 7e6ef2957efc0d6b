#include "replica/client/inquiry.hpp"

#include <thread>

namespace perdure::replica {
namespace {

net::Frame exchange(net::Channel& channel, const Question& question, Clock::time_point deadline) {
  channel.send(frame_of(Kind::question, encode(question).bytes()), deadline);
  const std::optional<net::Frame> frame = channel.receive(deadline);
  if (!frame) fail(ErrorCode::io, "the connection was closed");
  return *frame;
}

}  // namespace

Answer ask_status(const Asker& asker, const std::string& address, std::chrono::milliseconds patience) {
  net::Channel channel(dial(address, asker.hello, asker.secret, patience).socket, protocol,
                       max_control_bytes);
  return decode_answer(decoder_of(exchange(channel, {}, Clock::now() + patience)));
}

Answer ask_leader(const Asker& asker, std::vector<std::string> addresses, const Question& question,
                  Clock::time_point deadline) {
  constexpr std::chrono::milliseconds step_interval{10};
  Search search(std::move(addresses), asker.hello, asker.secret);
  do {
    std::this_thread::sleep_until(search.next_try());
    std::optional<Call> call = search.try_next(deadline);
    if (!call) continue;
    net::Channel channel(std::move(call->socket), protocol, max_control_bytes);
    do {
      net::Frame frame;
      try {
        const Clock::time_point soon = Clock::now() + 2 * search.patience();
        // A comparison reads the whole heap.
        frame = exchange(channel, question, question.topic == Question::Topic::compare ? deadline : soon);
      } catch (const Error& error) {
        search.note_failure(format_text("{}: {}", search.address(), error.what()));
        break;
      }
      if (kind_of(frame) == Kind::refusal) throw_refusal(frame, search.address());
      if (kind_of(frame) == Kind::redirect) {
        search.note_redirect(decode_redirect(decoder_of(frame)));
        break;
      }
      Answer answer = decode_answer(decoder_of(frame));
      if (answer.verdict != Answer::Verdict::again) return answer;
      search.note_failure(format_text("the leader at {} is still at it", search.address()));
      std::this_thread::sleep_for(step_interval);
    } while (Clock::now() < deadline);
  } while (Clock::now() < deadline);
  fail(ErrorCode::unavailable, "no leader has done this in time: {}", search.problems());
}

}  // namespace perdure::replica
