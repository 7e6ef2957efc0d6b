#pragma once

#include <cstddef>

#include "base/bytes.hpp"

namespace perdure {

/// The machine's page size.
std::size_t page_bytes();

/// Owns zeroed memory that takes no room until it is touched, and that a forked child does not get.
class Mapping {
 public:
  Mapping() = default;
  /// Throws `std::bad_alloc`.
  explicit Mapping(std::size_t size_bytes);
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  /// Maps exactly at `address`. Empty if something else is there or memory has run out.
  static Mapping try_at(std::uintptr_t address, std::size_t size_bytes);

  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] MutableBytes bytes() const { return bytes_; }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  MutableBytes bytes_;
};

/// Makes whole pages of a `Mapping` zero again, and gives their memory back.
void release_pages(MutableBytes pages);

/// Takes now the faults that the first writes to these pages would. Does nothing before Linux 5.14.
/// Returns the error number, or 0.
int populate_pages(MutableBytes pages);

/// Lets a forked child have these pages after all.
void share_with_children(MutableBytes pages);

/// Asks for huge pages at once, which tmpfs gives even where it would not on a fault. Needs Linux 6.1.
void gather_huge_pages(MutableBytes pages);

/// Asks for transparent huge pages, which the kernel may ignore.
void prefer_huge_pages(MutableBytes pages, bool prefer = true);

}  // namespace perdure
