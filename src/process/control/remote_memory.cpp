#include "process/control/remote_memory.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "base/page_map.hpp"
#include "process/control/procfs.hpp"
#include "process/control/tracee.hpp"

namespace perdure::process {

RemoteMemory::RemoteMemory(pid_t process)
    : process_(process), file_(open_path(proc_path(process, "mem"), O_RDONLY)) {}

void RemoteMemory::fail_at(std::uint64_t address, std::string_view action) const {
  if (errno == ESRCH) throw ProcessGone();
  fail_system(errno, format_text("process {}", process_),
              format_text("{} its memory at {:#x}", action, address));
}

bool RemoteMemory::is_guard(std::uint64_t address) const {
  PageMapEntry entry{};
  return read_page_map(open_path(proc_path(process_, "pagemap"), O_RDONLY), address, {&entry, 1}) == 1 &&
         entry.is_guard();
}

void RemoteMemory::read(std::span<const Range> ranges, std::byte* into) const {
  std::array<iovec, IOV_MAX> remote;
  while (!ranges.empty()) {
    const std::span<const Range> some = ranges.first(std::min(ranges.size(), remote.size()));
    iovec local = {into, 0};
    for (std::size_t place = 0; place < some.size(); ++place) {
      remote[place] = {reinterpret_cast<void*>(some[place].start), some[place].size_bytes()};
      local.iov_len += some[place].size_bytes();
    }
    auto copied_bytes = static_cast<std::uint64_t>(
        std::max<ssize_t>(::process_vm_readv(process_, &local, 1, remote.data(), some.size(), 0), 0));
    for (const Range& range : some) {
      std::uint64_t done_bytes = std::min(copied_bytes, range.size_bytes());
      const bool was_cut = done_bytes != range.size_bytes();
      copied_bytes -= done_bytes;
      // This way is slower, but reads what the process itself may not.
      while (done_bytes != range.size_bytes()) {
        ssize_t count = ::pread(file_.get(), into + done_bytes, range.size_bytes() - done_bytes,
                                static_cast<off_t>(range.start + done_bytes));
        if (count == 0) throw ProcessGone();
        if (count < 0) {
          // Newer C libraries put such a page below each thread's stack.
          if (!is_guard(range.start + done_bytes)) fail_at(range.start + done_bytes, "read");
          count =
              static_cast<ssize_t>(std::min(range.end, align_up(range.start + done_bytes + 1, page_size)) -
                                   range.start - done_bytes);
          std::memset(into + done_bytes, 0, static_cast<std::size_t>(count));
        }
        done_bytes += static_cast<std::uint64_t>(count);
      }
      into += range.size_bytes();
      ranges = ranges.subspan(1);
      if (was_cut) break;
    }
  }
}

void RemoteMemory::write(std::uint64_t address, Bytes bytes) const {
  while (!bytes.empty()) {
    const iovec local = {const_cast<std::byte*>(bytes.data()), bytes.size()};
    const iovec remote = {reinterpret_cast<void*>(address), bytes.size()};
    const ssize_t count = ::process_vm_writev(process_, &local, 1, &remote, 1, 0);
    if (count <= 0) fail_at(address, "write");
    address += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace perdure::process
