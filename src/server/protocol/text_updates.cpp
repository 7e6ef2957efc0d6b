#include "server/protocol/text_updates.hpp"

#include "server/protocol/line.hpp"
#include "server/protocol/numbers.hpp"

namespace perdure::server::protocol {
namespace {

constexpr std::string_view not_found_line = "NOT_FOUND\r\n";

std::string_view storage_reply(Outcome outcome) {
  switch (outcome) {
    case Outcome::done:
      return "STORED\r\n";
    case Outcome::exists:
      return "EXISTS\r\n";
    case Outcome::not_found:
      return not_found_line;
    default:
      return "NOT_STORED\r\n";
  }
}

}  // namespace

void serve_storage(TextRequest& request, StoreMode mode) {
  request.heed_noreply();
  const std::string_view key = request[0];
  const std::optional<std::uint32_t> flags = parse_uint32(request[1]);
  const std::optional<std::int32_t> exptime = parse_int32(request[2]);
  const std::optional<std::size_t> data_bytes = parse_data_length(request[3]);
  const std::optional<std::uint64_t> cas = mode == StoreMode::cas ? parse_uint64(request[4]) : 0;
  if (key.size() > max_key_bytes || !flags || !exptime || !data_bytes || !cas)
    return request.reply(bad_format);

  request.expect_data(*data_bytes);
  const std::optional<Stored> stored =
      request.store_data({.mode = mode,
                          .key = key,
                          .flags = *flags,
                          .expires_at = expiry_of(request.context().store, *exptime),
                          .cas = *cas,
                          .drops_on_failure = mode == StoreMode::set});
  if (stored) request.reply(storage_reply(stored->outcome));
}

void serve_delete(TextRequest& request) {
  // Old clients send a time to hold the key, of which only zero is still understood.
  const bool is_silent = request.size() > 1 && request.heed_noreply();
  const bool has_hold_time = request[1] == "0";
  if (request.size() != 1U + is_silent + has_hold_time) {
    return request.reply("CLIENT_ERROR bad command line format.  Usage: delete <key> [noreply]\r\n");
  }
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  if (!request.turn().admit()) return;
  const Outcome outcome = delete_item(request.context(), {.key = request[0]});
  request.reply(outcome == Outcome::done ? "DELETED\r\n" : not_found_line);
}

void serve_arithmetic(TextRequest& request, bool increments) {
  request.heed_noreply();
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  const std::optional<std::uint64_t> delta = parse_uint64(request[1]);
  if (!delta) return request.reply("CLIENT_ERROR invalid numeric delta argument\r\n");
  if (!request.turn().admit()) return;

  const Calculated result =
      calculate(request.context(), {.key = request[0], .increments = increments, .delta = *delta});
  if (result.outcome == Outcome::not_found) return request.reply(not_found_line);
  if (result.outcome == Outcome::non_numeric) return request.reply(not_a_number);
  if (result.outcome == Outcome::no_memory) return request.reply(no_memory_for_number);
  Line line;
  line << result.value << line_end;
  request.reply(line.text());
}

void serve_touch(TextRequest& request) {
  request.heed_noreply();
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  const std::optional<std::int32_t> exptime = parse_int32(request[1]);
  if (!exptime) return request.reply(bad_exptime);
  if (!request.turn().admit()) return;
  Context& context = request.context();
  const bool is_found =
      touch_item(context, request[0], expiry_of(context.store, *exptime), [](const Item&) {});
  request.reply(is_found ? "TOUCHED\r\n" : not_found_line);
}

}  // namespace perdure::server::protocol
