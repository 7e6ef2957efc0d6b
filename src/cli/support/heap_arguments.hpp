#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/support/arguments.hpp"

namespace perdure::cli {

/// What a command needs of its heap.
enum class Use {
  read,    ///< Works beside a writer, and changes nothing.
  change,  ///< The heap must exist.
  upkeep,  ///< As `change`, but leaves the contents alone, so the heap may be a cluster member's.
  create,  ///< Changes it, and creates it if need be.
};

/// `HEAP` and `--options`.
class HeapArguments {
 public:
  void declare(Arguments& arguments,
               std::string_view options_help = "How to open the heap, as in max_size=1GiB,lock_wait=30s");

  [[nodiscard]] const std::string& path() const { return path_; }

  /// The user's options, over the commands' defaults and under what `use` demands.
  [[nodiscard]] std::string option_text(Use use) const;
  [[nodiscard]] Options options(Use use) const { return Options::parse(option_text(use)); }
  [[nodiscard]] Heap open(Use use) const { return Heap::open(path_, options(use)); }

  /// Opens the heap, calls `change` in one section, and closes it: on return the change is durable. If
  /// `change` throws, none of it is kept.
  void commit(Use use, detail::FunctionRef<void(Heap&)> change) const;

 private:
  std::string path_;
  std::string options_;
};

/// The disk space that the files of the heap at `path` take, which is less than their length.
std::uint64_t disk_bytes_of(const std::string& path);

}  // namespace perdure::cli
