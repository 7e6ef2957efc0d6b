#pragma once

#include <perdure/options.hpp>

#include <memory>

#include "medium/lines.hpp"

namespace perdure::dax {

/// `Lines` made of this processor's instructions, as `write_back`, `non_temporal`, `domain` and `fence_delay`
/// ask. It writes back unless the domain is `caches`. Throws if the processor lacks the named instruction.
std::unique_ptr<Lines> make_lines(const Options& options);

}  // namespace perdure::dax
