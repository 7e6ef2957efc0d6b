#include "server/replicated/messages.hpp"

#include <initializer_list>

#include "base/codec.hpp"

namespace perdure::server::replicated {
namespace {

/// A request's first byte.
enum class RequestKind : std::uint8_t { read, update, chores };

constexpr auto last_counter = static_cast<std::uint64_t>(Counter::count) - 1;
static_assert(last_counter == 33, "answers name counters by number, so a change needs a new service_name");

/// The bulk of a message comes last, and is copied once.
void append_message(const Encoder& fields, std::string_view bulk, std::string& message) {
  message.reserve(message.size() + fields.bytes().size() + bulk.size());
  message.append(chars_of(fields.bytes())).append(bulk);
}

void put_flags(Encoder& fields, std::initializer_list<bool> flags) {
  for (const bool flag : flags) fields.number(flag ? 1 : 0);
}

bool take_flag(Decoder& fields) { return fields.number_up_to(1) != 0; }

}  // namespace

std::string encode(const Batch& batch) {
  const Rules& rules = batch.rules;
  Encoder fields;
  fields.number(static_cast<std::uint64_t>(batch.is_update ? RequestKind::update : RequestKind::read));
  fields.number(rules.max_item_bytes);
  fields.number(rules.largest_limit_bytes);
  put_flags(fields, {rules.evicts, rules.allows_flush, rules.allows_dump, rules.allows_shutdown});
  fields.number(batch.least_updates);
  fields.text(batch.bookmark);
  fields.number(batch.least_time);
  std::string request;
  append_message(fields, batch.input, request);
  return request;
}

std::string encode(const Chores& chores) {
  Encoder fields;
  fields.number(static_cast<std::uint64_t>(RequestKind::chores));
  fields.number(chores.limit_bytes);
  put_flags(fields, {chores.sweeps, chores.evicts});
  std::string request;
  append_message(fields, chores.hints, request);
  return request;
}

bool is_read(std::string_view request) { return request.starts_with(static_cast<char>(RequestKind::read)); }

std::variant<Batch, Chores> decode_request(std::string_view request) {
  Decoder fields(bytes_of_text(request), "a request to the memcached service");
  const auto kind =
      static_cast<RequestKind>(fields.number_up_to(static_cast<std::uint64_t>(RequestKind::chores)));
  if (kind == RequestKind::chores) {
    return Chores{.limit_bytes = fields.number(),
                  .sweeps = take_flag(fields),
                  .evicts = take_flag(fields),
                  .hints = chars_of(fields.rest())};
  }
  return Batch{.is_update = kind == RequestKind::update,
               .rules = {.max_item_bytes = fields.number(),
                         .largest_limit_bytes = fields.number(),
                         .evicts = take_flag(fields),
                         .allows_flush = take_flag(fields),
                         .allows_dump = take_flag(fields),
                         .allows_shutdown = take_flag(fields)},
               .least_updates = fields.number(),
               .bookmark = fields.text(),
               .least_time = static_cast<UnixTime>(fields.number()),
               .input = chars_of(fields.rest())};
}

void encode(const Answer& answer, std::string& reply) {
  Encoder fields;
  fields.number(static_cast<std::uint64_t>(answer.ending));
  fields.number(answer.consumed_bytes);
  fields.text(answer.bookmark);
  fields.number(answer.counts.size());
  for (const auto& [counter, amount] : answer.counts) {
    fields.number(static_cast<std::uint64_t>(counter));
    fields.number(amount);
  }
  const Usage& usage = answer.gauge.usage;
  for (const std::uint64_t number : {answer.gauge.updates, usage.items, usage.bytes, usage.limit_bytes}) {
    fields.number(number);
  }
  fields.text(answer.hints);
  append_message(fields, answer.output, reply);
}

Answer decode_answer(std::string_view reply) {
  Decoder fields(bytes_of_text(reply), "an answer of the memcached service");
  Answer answer;
  answer.ending =
      static_cast<Answer::Ending>(fields.number_up_to(static_cast<std::uint64_t>(Answer::Ending::is_behind)));
  answer.consumed_bytes = fields.number();
  answer.bookmark = fields.text();
  answer.counts.resize(fields.count());
  for (Count& count : answer.counts) {
    count = {static_cast<Counter>(fields.number_up_to(last_counter)), fields.number()};
  }
  answer.gauge = {fields.number(), {fields.number(), fields.number(), fields.number()}};
  answer.hints = fields.text();
  answer.output = chars_of(fields.rest());
  return answer;
}

void append_hint(const Hint& hint, std::string& hints) {
  static_assert(max_key_bytes <= UINT8_MAX);
  hints.append(chars_of(bytes_of(hint.cas))).append(1, static_cast<char>(hint.key.size())).append(hint.key);
}

std::vector<Hint> decode_hints(std::string_view hints) {
  std::vector<Hint> decoded;
  for (Decoder fields(bytes_of_text(hints), "a list of items that were read"); !fields.is_at_end();) {
    const std::uint64_t cas = fields.word();
    decoded.push_back({chars_of(fields.raw(static_cast<std::size_t>(fields.raw(1)[0]))), cas});
  }
  return decoded;
}

}  // namespace perdure::server::replicated
