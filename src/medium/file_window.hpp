#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/descriptor.hpp"
#include "medium/lines.hpp"

namespace perdure {

/// Where the stores to a mapped file go.
enum class Sharing {
  none,         ///< They stay in this process.
  cached,       ///< To the file, by way of the page cache if it has one.
  synchronous,  ///< To persistent memory, whose metadata is durable before a page can be written.
};

/// Maps whole pages of `file` at `address`, or anywhere if that is 0. Null if the address is taken. `path` is
/// for messages.
std::unique_ptr<Window> map_file(std::shared_ptr<const Descriptor> file, std::string_view path,
                                 std::uint64_t offset, std::uint64_t size_bytes, std::uintptr_t address,
                                 Sharing sharing);

/// Takes now the faults that the first stores to these pages would, and throws where they would get a
/// signal. Kernels before 5.14 cannot, and there it does nothing.
void fault_in(MutableBytes pages, std::string_view path);

}  // namespace perdure
