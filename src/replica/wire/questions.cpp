#include "replica/wire/questions.hpp"

#include <perdure/replica/member.hpp>

#include <array>

#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

constexpr std::array status_numbers = {&MemberStatus::id,           &MemberStatus::leader,
                                       &MemberStatus::term,         &MemberStatus::applied,
                                       &MemberStatus::snapshot,     &MemberStatus::entries_run,
                                       &MemberStatus::requests_run, &MemberStatus::requests_run_concurrently,
                                       &MemberStatus::copies,       &MemberStatus::copied_bytes,
                                       &MemberStatus::copy_bytes,   &MemberStatus::compared_at,
                                       &MemberStatus::diverged_at};

template <class Enum>
Enum decode_up_to(Decoder& in, Enum last) {
  return static_cast<Enum>(in.number_up_to(static_cast<std::uint64_t>(last)));
}

}  // namespace

void encode(const std::vector<Seat>& seats, Encoder& out) {
  out.number(seats.size());
  for (const Seat& seat : seats) {
    out.word(seat.id);
    out.text(seat.address);
    out.number(seat.is_voter ? 1 : 0);
  }
}

std::vector<Seat> decode_seats(Decoder& in) {
  // While a member replaces another, both have a seat.
  std::vector<Seat> seats(in.number_up_to(2 * max_members));
  for (Seat& seat : seats) {
    seat.id = in.word();
    seat.address = decode_address(in);
    seat.is_voter = in.number_up_to(1) == 1;
  }
  return seats;
}

Encoder encode(const Question& question) {
  Encoder out;
  out.number(static_cast<std::uint64_t>(question.topic));
  out.word(question.id);
  out.text(question.address);
  out.number(question.term);
  return out;
}

Question decode_question(Decoder in) {
  Question question;
  question.topic = decode_up_to(in, Question::Topic::compare);
  question.id = in.word();
  question.address = decode_address(in);
  question.term = in.number();
  return question;
}

Encoder encode(const Answer& answer) {
  Encoder out;
  out.number(static_cast<std::uint64_t>(answer.verdict));
  out.raw(bytes_of(answer.cluster));
  out.text(answer.status.address);
  out.text(answer.status.service);
  out.number(static_cast<std::uint64_t>(answer.status.role));
  for (const auto field : status_numbers) out.number(answer.status.*field);
  encode(answer.seats, out);
  encode(answer.founders, out);
  out.number(answer.position);
  return out;
}

Answer decode_answer(Decoder in) {
  Answer answer;
  answer.verdict = decode_up_to(in, Answer::Verdict::no_seat);
  answer.cluster = in.value<Uuid>();
  if (answer.cluster != Uuid{}) answer.status.cluster = answer.cluster.to_string();
  answer.status.address = decode_address(in);
  answer.status.service = printable(in.text());
  answer.status.role = decode_up_to(in, Role::leader);
  for (const auto field : status_numbers) answer.status.*field = in.number();
  answer.seats = decode_seats(in);
  answer.founders = decode_seats(in);
  answer.position = in.number();
  return answer;
}

Encoder encode(const Redirect& redirect) {
  Encoder out;
  out.text(redirect.leader);
  encode(redirect.seats, out);
  return out;
}

Redirect decode_redirect(Decoder in) {
  Redirect redirect;
  redirect.leader = decode_address(in);
  redirect.seats = decode_seats(in);
  return redirect;
}

}  // namespace perdure::replica
