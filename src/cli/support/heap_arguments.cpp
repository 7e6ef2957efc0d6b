#include "cli/support/heap_arguments.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <new>
#include <optional>

#include "base/error.hpp"

namespace perdure::cli {
namespace {

// A command holds the heap only briefly, so several shells take turns where a program would fail at once.
constexpr std::string_view default_options = "lock_wait=5s";

constexpr std::string_view demands_of(Use use) {
  if (use == Use::read) return "readonly";
  if (use == Use::upkeep) return "create=off,member";
  return use == Use::change ? "create=off" : "";
}

}  // namespace

void HeapArguments::declare(Arguments& arguments, std::string_view options_help) {
  arguments.positional("HEAP", path_, "The heap's directory");
  arguments.option("--options", "LIST", options_, options_help);
}

std::string HeapArguments::option_text(Use use) const {
  return format_text("{},{},{}", default_options, options_, demands_of(use));
}

void HeapArguments::commit(Use use, detail::FunctionRef<void(Heap&)> change) const {
  std::optional<Heap> heap = open(use);
  const std::uint64_t max_size_bytes = heap->stats().max_size_bytes;
  try {
    const Section section = heap->write();
    try {
      change(*heap);
    } catch (...) {
      heap.reset();  // A section does not roll back, but a heap destroyed inside one drops it.
      throw;
    }
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory,
         "{} is full, or memory has run out, so nothing was changed. Its max_size is {}; raise that with "
         "--options max_size=SIZE",
         path_, format_size(max_size_bytes));
  }
  heap->close();
}

std::uint64_t disk_bytes_of(const std::string& path) {
  std::uint64_t total = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    // A running writer may have removed the file since it was listed.
    if (struct stat status{}; ::stat(entry.path().c_str(), &status) == 0) {
      total += static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE;
    }
  }
  return total;
}

}  // namespace perdure::cli
