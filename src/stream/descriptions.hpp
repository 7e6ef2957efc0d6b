#pragma once

// Names, layouts and attributes: their limits, and their form in a log or a message.

#include <perdure/store_status.hpp>

#include <string_view>

#include "base/codec.hpp"

namespace perdure::stream {

/// Each throws `Error` past a limit.
void validate_name(std::string_view name);
void validate(const Attributes& attributes);

void encode(Encoder& out, const ArrayLayout& layout);
void encode(Encoder& out, const Attributes& attributes);
/// The result is valid.
ArrayLayout decode_layout(Decoder& in);
Attributes decode_attributes(Decoder& in);

}  // namespace perdure::stream
