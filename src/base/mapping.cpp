#include "base/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <utility>

namespace perdure {

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

Mapping::Mapping(std::size_t size_bytes) : Mapping(try_at(0, size_bytes)) {
  if (bytes_.empty()) throw std::bad_alloc();
}

Mapping Mapping::try_at(std::uintptr_t address, std::size_t size_bytes) {
  // A hint, checked afterwards: old kernels and the sanitizers mishandle MAP_FIXED_NOREPLACE.
  void* const start = ::mmap(reinterpret_cast<void*>(address), size_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return {};
  Mapping mapping;
  mapping.bytes_ = {static_cast<std::byte*>(start), size_bytes};
  if (address != 0 && reinterpret_cast<std::uintptr_t>(start) != address) return {};
  if (::madvise(start, size_bytes, MADV_DONTFORK) != 0) return {};
  return mapping;
}

Mapping::Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

void release_pages(MutableBytes pages) {
  // The kernel refuses for locked memory.
  if (::madvise(pages.data(), pages.size(), MADV_DONTNEED) != 0) std::memset(pages.data(), 0, pages.size());
}

int populate_pages(MutableBytes pages) {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  while (::madvise(pages.data(), pages.size(), populate_write) != 0 && errno != EINVAL) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

void share_with_children(MutableBytes pages) { ::madvise(pages.data(), pages.size(), MADV_DOFORK); }

void gather_huge_pages(MutableBytes pages) {
  constexpr int collapse = 25;  // MADV_COLLAPSE, which older headers lack.
  ::madvise(pages.data(), pages.size(), collapse);
}

void prefer_huge_pages(MutableBytes pages, bool prefer) {
  ::madvise(pages.data(), pages.size(), prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace perdure
