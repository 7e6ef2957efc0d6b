#pragma once

#include <perdure/array_layout.hpp>

#include <string>

namespace perdure::cli {

/// What comes before an array's bytes in NumPy's .npy format, version 1.0.
std::string npy_header(const ArrayLayout& layout);

}  // namespace perdure::cli
