#pragma once

#include <perdure/export.h>

#include <stdexcept>
#include <string>

namespace perdure {

/// Why a call failed. The numbers never change, and are those of `pd_last_code()`.
enum class ErrorCode : int {
  invalid_argument = 1,  ///< A bad option, name, size or pointer.
  not_found = 2,         ///< No heap at the path, or no root of that name.
  already_exists = 3,    ///< The name or destination is taken.
  not_a_heap = 4,        ///< The path holds something else.
  unsupported = 5,       ///< A newer format, or a facility that this machine lacks.
  damaged = 6,           ///< A file is missing, cut short or fails its checksum.
  io = 7,                ///< The operating system reported a failure.
  disk_full = 8,         ///< No space or quota is left on the disk.
  locked = 9,            ///< Another writer has the heap open.
  readonly = 10,         ///< A change to a heap opened `readonly`.
  address_in_use = 11,   ///< The heap holds plain pointers, and its address is taken.
  schema_mismatch = 12,  ///< A root was stored with another type, layout or version.
  misuse = 13,           ///< A call in the wrong state, such as `sync` inside a section.
  forked = 14,           ///< A call in a child process on a heap that its parent opened.
  unsafe_write = 15,     ///< An undeclared write, a foreign pointer, or an input without `pd_preserve`.
  out_of_memory = 16,    ///< Only from the C API. C++ throws `std::bad_alloc`.
  conflict = 17,         ///< A concurrent transaction met another, and must be rolled back and run again.
  unfinished = 18,       ///< A crash interrupted a PD_TXFUNC, and this program cannot finish it.
  collected = 19,        ///< A store no longer keeps that version.
  unavailable = 20,      ///< A cluster gave no answer in time. An update may still take effect.
  denied = 21,           ///< A wrong secret, another cluster or service, or a member that was removed.
};

/// The exception for every failure but a full heap. `what()` names the path, the cause and the remedy.
class PERDURE_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace perdure
