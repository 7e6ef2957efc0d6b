#include "server/protocol/meta_commands.hpp"
#include "server/protocol/meta_flags.hpp"
#include "server/protocol/numbers.hpp"

namespace perdure::server::protocol {
namespace {

constexpr std::string_view too_many_flags = "CLIENT_ERROR options flags too long\r\n";
constexpr std::string_view some_bad_flag = "CLIENT_ERROR invalid or duplicate flag\r\n";

std::string_view meta_code(Outcome outcome) {
  switch (outcome) {
    case Outcome::done:
      return "HD";
    case Outcome::exists:
      return "EX";
    case Outcome::not_found:
      return "NF";
    default:
      return "NS";
  }
}

/// Quiet mode hides only success.
void reply_with_code(TextRequest& request, const MetaFlags& flags, Outcome outcome, Letters answered,
                     std::uint64_t cas = 0) {
  if (outcome == Outcome::done && flags.has('q')) return;
  Line line;
  line << meta_code(outcome);
  flags.put_answers(line, answered, {.data = {}, .cas = cas, .lifetime = {}});
  line << line_end;
  request.reply(line.text());
}

std::optional<StoreMode> store_mode_of(const MetaFlags& flags) {
  switch (flags.mode) {
    case '\0':
    case 'S':
      return flags.has('C') ? StoreMode::cas : StoreMode::set;
    case 'R':
      return flags.has('C') ? StoreMode::cas : StoreMode::replace;
    case 'E':
      return StoreMode::add;
    case 'A':
      return StoreMode::append;
    case 'P':
      return StoreMode::prepend;
    default:
      return std::nullopt;
  }
}

template <class T>
std::optional<T> if_given(const MetaFlags& flags, char letter, T value) {
  return flags.has(letter) ? std::optional(value) : std::nullopt;
}

void reply_with_number(TextRequest& request, const MetaFlags& flags, const Calculated& result) {
  Line digits;
  digits << result.value;
  Line line;
  if (flags.has('v')) {
    line << "VA " << digits.text().size();
  } else {
    line << "HD";
  }
  const UnixTime expires_at = flags.expiry_at('t', result.former_expires_at, result.is_new);
  flags.put_answers(line, Letters("cktO"),
                    {.data = {}, .cas = result.cas, .lifetime = {.expires_at = expires_at}});
  line << line_end;
  if (flags.has('v')) line << digits.text() << line_end;
  request.reply(line.text());
}

}  // namespace

void serve_meta_set(TextRequest& request) {
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  if (request.size() > max_meta_arguments) return request.reply(too_many_flags);
  const std::optional<std::size_t> data_bytes = parse_data_length(request[1]);
  if (!data_bytes) return request.reply(bad_format);

  request.expect_data(*data_bytes);
  const MetaFlags flags(request.context().store, request[0], request.from(2));
  if (!flags.error().empty()) return request.reply(flags.error());
  const std::optional<StoreMode> mode = store_mode_of(flags);
  if (!mode) return request.reply("CLIENT_ERROR invalid mode for ms M token\r\n");
  if (!flags.opaque_error().empty()) return request.reply(flags.opaque_error());

  const std::optional<Stored> stored = request.store_data({.mode = *mode,
                                                           .key = flags.key,
                                                           .flags = flags.client_flags,
                                                           .expires_at = flags.expires_at,
                                                           .cas = flags.cas,
                                                           .accepts_outdated = flags.has('I'),
                                                           .drops_on_failure = true});
  if (stored) reply_with_code(request, flags, stored->outcome, Letters("ckO"), stored->cas);
}

void serve_meta_delete(TextRequest& request) {
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  if (request.size() > max_meta_arguments) return request.reply(too_many_flags);
  const MetaFlags flags(request.context().store, request[0], request.from(1));
  if (!flags.error().empty()) return request.reply(some_bad_flag);
  if (!flags.opaque_error().empty()) return request.reply(flags.opaque_error());
  if (!request.turn().admit()) return;

  const Outcome outcome =
      delete_item(request.context(), {.key = flags.key,
                                      .cas = if_given(flags, 'C', flags.cas),
                                      .only_invalidates = flags.has('I'),
                                      .expires_at = if_given(flags, 'T', flags.expires_at)});
  reply_with_code(request, flags, outcome, Letters("kO"));
}

void serve_meta_arithmetic(TextRequest& request) {
  if (request[0].size() > max_key_bytes) return request.reply(bad_format);
  if (request.size() > max_meta_arguments) return request.reply(too_many_flags);
  const MetaFlags flags(request.context().store, request[0], request.from(1));
  if (!flags.error().empty()) return request.reply(some_bad_flag);
  const bool increments = flags.mode == '\0' || flags.mode == 'I' || flags.mode == '+';
  if (!increments && flags.mode != 'D' && flags.mode != '-') {
    return request.reply("CLIENT_ERROR invalid mode for ma M token\r\n");
  }
  if (!flags.opaque_error().empty()) return request.reply(flags.opaque_error());
  if (!request.turn().admit()) return;

  const Calculated result =
      calculate(request.context(), {.key = flags.key,
                                    .increments = increments,
                                    .delta = flags.delta,
                                    .cas = flags.cas,
                                    .expires_at = if_given(flags, 'T', flags.expires_at),
                                    .initial = if_given(flags, 'N', flags.initial),
                                    .initial_expires_at = flags.final_expiry(never, true)});
  if (result.outcome == Outcome::non_numeric) return request.reply(not_a_number);
  if (result.outcome == Outcome::no_memory) {
    return request.reply(result.is_new ? "SERVER_ERROR Out of memory allocating new item\r\n"
                                       : no_memory_for_number);
  }
  if (result.outcome != Outcome::done) return reply_with_code(request, flags, result.outcome, Letters("kO"));
  // memcached reports a new item even in quiet mode.
  if (!flags.has('q') || result.is_new) reply_with_number(request, flags, result);
}

}  // namespace perdure::server::protocol
