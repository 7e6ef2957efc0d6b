#include "child.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include "heap/region.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

[[noreturn]] void exit_with_verdict() {
  std::fflush(nullptr);
  ::_exit(::testing::Test::HasFailure() ? 1 : 0);
}

#ifdef PERDURE_UNDER_QEMU
constexpr bool child_inherits_heaps = true;  // qemu-user ignores MADV_DONTFORK.
#else
constexpr bool child_inherits_heaps = false;
#endif

std::vector<MutableBytes> mappings_of_open_heaps() {
  std::vector<MutableBytes> found;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    char* dash = nullptr;
    auto* const start = reinterpret_cast<std::byte*>(std::strtoull(line.c_str(), &dash, 16));
    auto* const end = reinterpret_cast<std::byte*>(std::strtoull(dash + 1, nullptr, 16));
    if (detail::heap_near(start) != nullptr) found.emplace_back(start, end);
  }
  return found;
}

pid_t fork_with_empty_buffers() {
  const auto inherited = child_inherits_heaps ? mappings_of_open_heaps() : std::vector<MutableBytes>();
  std::fflush(nullptr);
  const pid_t id = ::fork();
  if (id < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (id != 0) return id;
  for (const MutableBytes mapping : inherited) ::munmap(mapping.data(), mapping.size());
  return id;
}

}  // namespace

Child::Child(detail::FunctionRef<void()> body) : id_(fork_with_empty_buffers()) {
  if (id_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << "the child threw: " << error.what();
  }
  exit_with_verdict();
}

Child::~Child() {
  if (id_ > 0) kill();
}

int Child::wait() {
  int status = 0;
  const pid_t id = std::exchange(id_, -1);
  if (id <= 0 || ::waitpid(id, &status, 0) != id) return -1;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int Child::kill() {
  if (id_ > 0) ::kill(id_, SIGKILL);
  return wait();
}

void die() {
  if (!::testing::Test::HasFailure()) ::kill(::getpid(), SIGKILL);
  exit_with_verdict();
}

void wait_to_be_killed() {
  while (!::testing::Test::HasFailure()) ::pause();
  exit_with_verdict();
}

SharedNumber::SharedNumber() {
  void* const memory =
      ::mmap(nullptr, sizeof *number_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  number_ = new (memory) std::atomic<std::uint64_t>(0);
}

SharedNumber::~SharedNumber() { ::munmap(number_, sizeof *number_); }

bool SharedNumber::reaches(std::uint64_t value) const {
  return eventually([&] { return get() >= value; });
}

}  // namespace perdure::testing
