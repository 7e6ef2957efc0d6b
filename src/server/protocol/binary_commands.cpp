#include "server/protocol/binary_commands.hpp"

#include <limits>

#include "server/protocol/items.hpp"
#include "server/protocol/stats.hpp"

namespace perdure::server::protocol {
namespace {

void respond(BinaryRequest& request, const Response& response) {
  write_response(request.header.opcode, request.header.opaque, response, request.turn.output);
}

void succeed(BinaryRequest& request, const Response& response = {}) {
  if (!request.is_quiet) respond(request, response);
}

void fail(BinaryRequest& request, Status status) { respond(request, error_response(status)); }

Status status_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::exists:
      return Status::exists;
    case Outcome::not_found:
      return Status::not_found;
    case Outcome::non_numeric:
      return Status::non_numeric;
    case Outcome::no_memory:
      return Status::no_memory;
    default:
      return Status::not_stored;
  }
}

UnixTime expiry_in(const BinaryRequest& request, std::size_t offset) {
  return expiry_of(request.turn.context.store, load_big_endian<std::uint32_t>(request.extras, offset));
}

enum class Shown { flags, value, key_and_value };

/// A get, or with an expiry in its extras a touch or a gat.
template <Shown shown>
void binary_get(BinaryRequest& request) {
  const bool touches = !request.extras.empty();
  if (touches && !request.turn.admit()) return;
  const std::string_view key = shown == Shown::key_and_value ? request.key : std::string_view();
  const auto write = [&](const Item& item) {
    respond(request, {.cas = item.cas,
                      .extras = BigEndian(item.flags).bytes(),
                      .key = key,
                      .value = shown == Shown::flags ? std::string_view() : item.data});
  };
  Context& context = request.turn.context;
  const bool is_found = touches ? touch_item(context, request.key, expiry_in(request, 0), write)
                                : get_item(context, request.key, write);
  if (is_found || request.is_quiet) return;
  respond(request, key.empty() ? error_response(Status::not_found)
                               : Response{.status = Status::not_found, .key = key});
}

template <StoreMode mode>
void binary_store(BinaryRequest& request) {
  Turn& turn = request.turn;
  Storage storage{.mode = mode,
                  .key = request.key,
                  .cas = request.header.cas,
                  .drops_on_failure = mode == StoreMode::set};
  if (mode != StoreMode::append && mode != StoreMode::prepend) {
    storage.flags = load_big_endian<std::uint32_t>(request.extras, 0);
    storage.expires_at = expiry_in(request, 4);
    if (storage.cas != 0) storage.mode = StoreMode::cas;
  }
  const std::uint64_t value_bytes = request.header.body_bytes - request.extras.size() - request.key.size();
  // Both refusals come before the wait, so that nobody buffers a value that cannot be stored.
  if (!turn.admit()) return;
  if (reject_if_too_large(turn.context, storage, value_bytes)) return fail(request, Status::too_large);
  if (!turn.has_arrived()) return;

  const Stored stored =
      store_item(turn.context, storage, turn.input.substr(turn.request_bytes - value_bytes, value_bytes));
  if (stored.outcome == Outcome::done) return succeed(request, {.cas = stored.cas});
  if (stored.outcome == Outcome::not_stored && mode == StoreMode::add) return fail(request, Status::exists);
  if (stored.outcome == Outcome::not_stored && mode == StoreMode::replace)
    return fail(request, Status::not_found);
  fail(request, status_of(stored.outcome));
}

void binary_delete(BinaryRequest& request) {
  if (!request.turn.admit()) return;
  Deletion deletion{.key = request.key};
  if (request.header.cas != 0) deletion.cas = request.header.cas;
  const Outcome outcome = delete_item(request.turn.context, deletion);
  if (outcome != Outcome::done) return fail(request, status_of(outcome));
  succeed(request);
}

template <bool increments>
void binary_arithmetic(BinaryRequest& request) {
  if (!request.turn.admit()) return;
  Arithmetic arithmetic{.key = request.key,
                        .increments = increments,
                        .delta = load_big_endian<std::uint64_t>(request.extras, 0),
                        .cas = request.header.cas};
  // An expiry of all ones asks that a missing item stay missing.
  if (load_big_endian<std::uint32_t>(request.extras, 16) != std::numeric_limits<std::uint32_t>::max()) {
    arithmetic.initial = load_big_endian<std::uint64_t>(request.extras, 8);
    arithmetic.initial_expires_at = expiry_in(request, 16);
  }
  const Calculated result = calculate(request.turn.context, arithmetic);
  if (result.outcome != Outcome::done) return fail(request, status_of(result.outcome));
  succeed(request, {.cas = result.cas, .value = BigEndian(result.value).bytes()});
}

void binary_flush(BinaryRequest& request) {
  if (!request.turn.context.host.settings().allows_flush) return fail(request, Status::not_allowed);
  if (!request.turn.admit()) return;
  flush_items(request.turn.context,
              request.extras.empty() ? 0 : load_big_endian<std::uint32_t>(request.extras, 0));
  succeed(request);
}

void binary_stat(BinaryRequest& request) {
  const std::string_view group = request.key;
  const auto write = [&](std::string_view name, std::string_view value) {
    respond(request, {.key = name, .value = value});
  };
  if (group == "reset") {
    request.turn.context.host.reset_totals();
  } else if (group == "detail dump") {
    write("detailed", "END\r\n");
  } else if (group != "detail on" && group != "detail off" &&
             !report_stats(request.turn.context, group, write)) {
    return fail(request, Status::not_found);
  }
  succeed(request);
}

void binary_quit(BinaryRequest& request) {
  if (request.is_quiet) return request.turn.close_silently();
  succeed(request);
  request.turn.next = Step::Next::close;
}

void binary_noop(BinaryRequest& request) { succeed(request); }
void binary_version(BinaryRequest& request) {
  succeed(request, {.value = request.turn.context.host.version()});
}
void binary_sasl(BinaryRequest& request) { fail(request, Status::unknown_opcode); }

constexpr std::array<BinaryCommand, 256> binary_commands = [] {
  using enum BodyShape::Part;
  constexpr BodyShape empty{};
  constexpr BodyShape key_only{.key = required};
  constexpr BodyShape key_and_value{.key = required, .may_have_value = true};
  constexpr BodyShape item{.extras = required, .extras_bytes = 8, .key = required, .may_have_value = true};
  constexpr BodyShape number{.extras = required, .extras_bytes = 20, .key = required};
  constexpr BodyShape expiry{.extras = required, .extras_bytes = 4, .key = required, .may_have_value = true};

  std::array<BinaryCommand, 256> table{};
  const auto with_quiet_form = [&](std::uint8_t opcode, std::uint8_t quiet_opcode, BinaryCommand command) {
    table[opcode] = command;
    command.is_quiet = true;
    table[quiet_opcode] = command;
  };
  with_quiet_form(0x00, 0x09, {binary_get<Shown::value>, key_only});
  with_quiet_form(0x01, 0x11, {binary_store<StoreMode::set>, item});
  with_quiet_form(0x02, 0x12, {binary_store<StoreMode::add>, item});
  with_quiet_form(0x03, 0x13, {binary_store<StoreMode::replace>, item});
  with_quiet_form(0x04, 0x14, {binary_delete, key_only});
  with_quiet_form(0x05, 0x15, {binary_arithmetic<true>, number});
  with_quiet_form(0x06, 0x16, {binary_arithmetic<false>, number});
  with_quiet_form(0x07, 0x17, {binary_quit, empty});
  with_quiet_form(0x08, 0x18, {binary_flush, {.extras = optional, .extras_bytes = 4}});
  with_quiet_form(0x0c, 0x0d, {binary_get<Shown::key_and_value>, key_only});
  with_quiet_form(0x0e, 0x19, {binary_store<StoreMode::append>, key_and_value});
  with_quiet_form(0x0f, 0x1a, {binary_store<StoreMode::prepend>, key_and_value});
  with_quiet_form(0x1d, 0x1e, {binary_get<Shown::value>, expiry});
  with_quiet_form(0x23, 0x24, {binary_get<Shown::key_and_value>, expiry});
  table[0x0a] = {binary_noop, empty};
  table[0x0b] = {binary_version, empty};
  table[0x10] = {binary_stat, {.key = optional, .may_have_value = true}};
  table[0x1c] = {binary_get<Shown::flags>, expiry};
  table[0x20] = {binary_sasl, empty};
  table[0x21] = {binary_sasl, key_and_value};
  table[0x22] = {binary_sasl, key_and_value};
  return table;
}();

}  // namespace

const BinaryCommand& binary_command(std::uint8_t opcode) { return binary_commands[opcode]; }

}  // namespace perdure::server::protocol
