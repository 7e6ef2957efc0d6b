#pragma once

#include <sys/types.h>

#include <span>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// The memory of a traced process, until it starts another program. Any thread may call any member.
class RemoteMemory {
 public:
  explicit RemoteMemory(pid_t process);

  /// The ranges, one after another, whatever their protection.
  void read(std::span<const Range> ranges, std::byte* into) const;
  void read(std::uint64_t address, MutableBytes into) const {
    read({{{address, address + into.size()}}}, into.data());
  }
  template <class T>
  [[nodiscard]] T value_at(std::uint64_t address) const {
    T value{};
    read(address, mutable_bytes_of(value));
    return value;
  }

  /// To memory that the process may write.
  void write(std::uint64_t address, Bytes bytes) const;

 private:
  /// As MADV_GUARD_INSTALL makes it.
  [[nodiscard]] bool is_guard(std::uint64_t address) const;
  [[noreturn]] void fail_at(std::uint64_t address, std::string_view action) const;

  pid_t process_;
  Descriptor file_;
};

}  // namespace perdure::process
