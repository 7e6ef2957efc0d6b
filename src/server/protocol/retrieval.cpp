#include "server/protocol/retrieval.hpp"

#include "server/protocol/items.hpp"
#include "server/protocol/line.hpp"
#include "server/protocol/lookahead.hpp"
#include "server/protocol/numbers.hpp"
#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {
namespace {

/// Keeps a step short, for the sake of other clients.
constexpr std::size_t max_keys_per_step = 512;
/// How far a resumed step looks for the end of the line.
constexpr std::size_t key_window_bytes = 8 * kib;

constexpr std::string_view end_of_values = "END\r\n";

bool has_long_key(std::string_view keys) {
  while (keys.size() > max_key_bytes) {
    if (take_word(keys).size() > max_key_bytes) return true;
  }
  return false;
}

/// Leaves out the last word, if more of it may yet arrive and leave it a valid key.
std::string_view without_partial_key(std::string_view keys) {
  const std::size_t last_word = keys.rfind(' ') + 1;
  return keys.size() - last_word > max_key_bytes + 1 ? keys : keys.substr(0, last_word);
}

void consume_up_to(Turn& turn, std::string_view rest) {
  turn.request_bytes = static_cast<std::uint64_t>(rest.data() - turn.input.data());
}

}  // namespace

bool Retrieval::start(Turn& turn, std::string_view arguments) {
  if (arguments.find_first_not_of(' ') == std::string_view::npos) {
    end_reply(turn, unknown_command);
    return false;
  }
  if (!take_expiry(turn, arguments)) return false;
  if (has_long_key(arguments)) {
    end_reply(turn, bad_format);
    return false;
  }
  if (touches_ && !turn.admit()) return false;

  serve_keys(turn, arguments);
  if (arguments.empty()) {
    end_reply(turn, end_of_values);
    return false;
  }
  consume_up_to(turn, arguments);
  turn.refusal.form = Refusal::Form::breaking;
  return true;
}

void Retrieval::start_stream(Turn& turn, std::string_view arguments) {
  if (take_expiry(turn, arguments)) turn.refusal.form = Refusal::Form::silent;
  consume_up_to(turn, arguments);
}

bool Retrieval::resume(Turn& turn) {
  const std::string_view window = turn.input.substr(0, key_window_bytes);
  const std::size_t newline = window.find('\n');
  const bool has_newline = newline != std::string_view::npos;
  const bool has_last_key = has_newline || window.find('\0') != std::string_view::npos;
  std::string_view keys = has_last_key ? content_of(window.substr(0, newline)) : without_partial_key(window);
  if (has_reply_ended_ ? window.empty() : keys.empty() && !has_last_key) {
    turn.await(turn.input.size() + 1);
    return true;
  }

  turn.refusal.form = has_reply_ended_ ? Refusal::Form::silent : Refusal::Form::breaking;
  if (!has_reply_ended_ && touches_ && !turn.admit()) {
    if (turn.next == Step::Next::retry) return true;
    has_reply_ended_ = true;
  }
  if (!has_reply_ended_) serve_keys(turn, keys);
  if (!has_reply_ended_ && has_last_key && keys.empty()) end_reply(turn, end_of_values);
  if (!has_reply_ended_) {
    consume_up_to(turn, keys);
    return true;
  }
  turn.request_bytes = has_newline ? newline + 1 : window.size();
  return !has_newline;
}

void Retrieval::save(Encoder& fields) const {
  for (const bool flag : {shows_cas_, touches_, has_reply_ended_}) fields.number(flag ? 1 : 0);
  fields.number(expires_at_);
}

Retrieval Retrieval::restore(Decoder& fields) {
  Retrieval saved(false, false);
  for (bool* flag : {&saved.shows_cas_, &saved.touches_, &saved.has_reply_ended_})
    *flag = fields.number() != 0;
  saved.expires_at_ = static_cast<UnixTime>(fields.number());
  return saved;
}

bool Retrieval::take_expiry(Turn& turn, std::string_view& arguments) {
  if (!touches_) return true;
  const std::optional<std::int32_t> exptime = parse_int32(take_word(arguments));
  if (!exptime) {
    end_reply(turn, bad_exptime);
    return false;
  }
  expires_at_ = expiry_of(turn.context.store, *exptime);
  return true;
}

void Retrieval::serve_keys(Turn& turn, std::string_view& keys) {
  const std::size_t output_goal = turn.output.size() + step_output_goal_bytes;
  for (std::size_t count = 0; count < max_keys_per_step && turn.output.size() < output_goal; ++count) {
    if (count % lookahead_keys == 0) look_ahead_in_words(keys, turn.context.store);
    const std::string_view key = take_word(keys);
    if (key.empty()) return;
    if (key.size() > max_key_bytes) return end_reply(turn, bad_format);
    const auto write = [&](const Item& item) { write_value(key, item, turn.output); };
    if (touches_) {
      touch_item(turn.context, key, expires_at_, write);
    } else {
      get_item(turn.context, key, write);
    }
  }
}

void Retrieval::write_value(std::string_view key, const Item& item, std::string& output) const {
  Line line;
  line << "VALUE " << key << ' ' << item.flags << ' ' << item.data.size();
  if (shows_cas_) line << ' ' << item.cas;
  line << line_end;
  output.append(line.text()).append(item.data).append(line_end);
}

void Retrieval::end_reply(Turn& turn, std::string_view last_line) {
  turn.output.append(last_line);
  has_reply_ended_ = true;
}

}  // namespace perdure::server::protocol
