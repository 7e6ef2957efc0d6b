#pragma once

// Stores structs that list their `fields()`. Plain values keep their size, so that a change moves nothing
// else.

#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/codec.hpp"

namespace perdure::process {

template <class T>
void encode_fields(Encoder& out, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out.text(value);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (encode_fields(out, field), ...); }, value.fields());
  } else if constexpr (requires { value.emplace_back(); }) {
    out.number(value.size());
    for (auto& item : value) encode_fields(out, item);
  } else {
    out.raw(bytes_of(value));
  }
}

template <class T>
void decode_fields(Decoder& in, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (decode_fields(in, field), ...); }, value.fields());
  } else if constexpr (requires { value.emplace_back(); }) {
    for (std::size_t count = in.count(); count != 0; --count) decode_fields(in, value.emplace_back());
  } else {
    value = in.value<T>();
  }
}

}  // namespace perdure::process
