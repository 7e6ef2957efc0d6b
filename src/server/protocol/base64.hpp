#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace perdure::server::protocol {

/// Decodes padded base64 into `buffer`, and returns that part of it. The result is empty if the text is not
/// base64, or is longer than the buffer.
std::string_view decode_base64(std::string_view text, std::span<char> buffer);

}  // namespace perdure::server::protocol
