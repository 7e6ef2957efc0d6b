#pragma once

#include <perdure/detail/function_ref.hpp>

#include "base/bytes.hpp"

namespace perdure::process {

/// Makes `known` equal `fresh`, and calls `save` with each run of words that differed. If so many differ that
/// their runs would cost nearly as much as all from the first to the last, it saves that as one. Both have
/// the same size, of whole words.
void save_changed_words(Bytes fresh, MutableBytes known,
                        detail::FunctionRef<void(std::size_t offset, Bytes)> save);

}  // namespace perdure::process
