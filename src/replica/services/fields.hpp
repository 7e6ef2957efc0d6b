#pragma once

// How the ready services lay out requests and replies. docs/replicated-services.md lists them all.

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/codec.hpp"
#include "base/error.hpp"

namespace perdure::replica::services {

inline void put_field(Encoder& fields, bool flag) { fields.number(flag ? 1 : 0); }
inline void put_field(Encoder& fields, std::uint64_t word) { fields.word(word); }
inline void put_field(Encoder& fields, std::int64_t word) { fields.word(static_cast<std::uint64_t>(word)); }
inline void put_field(Encoder& fields, std::string_view text) { fields.text(text); }

template <class Operation>
  requires std::is_enum_v<Operation>
void put_field(Encoder& fields, Operation letter) {
  fields.raw(bytes_of(letter));
}

template <class Value>
void put_field(Encoder& fields, const std::optional<Value>& value) {
  put_field(fields, value.has_value());
  if (value) put_field(fields, *value);
}

/// The calling thread's own, emptied, so that encoding allocates nothing once it has grown.
inline Encoder& scratch_encoder() {
  thread_local Encoder encoder;
  encoder.clear();
  return encoder;
}

/// The fields, one after another. The view lasts until this thread's next call.
template <class... Fields>
std::string_view pack(const Fields&... fields) {
  Encoder& encoder = scratch_encoder();
  (put_field(encoder, fields), ...);
  return chars_of(encoder.bytes());
}

inline bool take_flag(Decoder& fields) { return fields.number_up_to(1) == 1; }

inline std::optional<std::string_view> take_optional_text(Decoder& fields) {
  return take_flag(fields) ? std::optional(fields.text()) : std::nullopt;
}

inline std::optional<std::uint64_t> take_optional_word(Decoder& fields) {
  return take_flag(fields) ? std::optional(fields.word()) : std::nullopt;
}

inline Decoder reply_fields(std::string_view reply) { return {bytes_of_text(reply), "the cluster's reply"}; }

/// Calls `take(operation, fields)`, which must use up the fields. A request that does not fit is refused as
/// `invalid_argument`, because the decoder's own `damaged` would stop the member.
template <class Operation, class Take>
auto unpack_request(std::string_view service, std::string_view request, Take take) {
  try {
    Decoder fields(bytes_of_text(request), service);
    auto taken = take(static_cast<Operation>(fields.raw(1)[0]), fields);
    if (!fields.is_at_end()) fields.refuse();
    return taken;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    fail(ErrorCode::invalid_argument, "a {} request of {} bytes is cut short, too long or malformed", service,
         request.size());
  }
}

/// `kind` is "request", "update" or "read".
template <class Operation>
[[noreturn]] void refuse_operation(std::string_view service, std::string_view kind, Operation operation) {
  fail(ErrorCode::invalid_argument, "the {} service has no {} that starts with the byte {:#04x}", service,
       kind, static_cast<unsigned char>(operation));
}

inline void check_length(std::string_view what, std::string_view text, std::size_t limit_bytes) {
  if (text.size() <= limit_bytes) return;
  fail(ErrorCode::invalid_argument, "a {} of {} bytes is too long: the limit is {}", what, text.size(),
       format_size(limit_bytes));
}

inline void check_count(std::string_view items, std::uint64_t count, std::uint64_t limit) {
  if (count >= 1 && count <= limit) return;
  fail(ErrorCode::invalid_argument, "cannot list {} {} at once: ask for 1 to {}", count, items, limit);
}

}  // namespace perdure::replica::services
