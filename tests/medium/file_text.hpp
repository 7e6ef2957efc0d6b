#pragma once

#include <string>
#include <string_view>

#include "medium/medium.hpp"

namespace perdure::testing {

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string content_of(const File& file) {
  std::string text(file.size(), '?');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace perdure::testing
