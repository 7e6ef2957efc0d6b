#include "stream/reading/view_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "stream/stored/directory.hpp"

namespace perdure::stream {

ViewLock::ViewLock(const std::string& anchor_path, std::uint64_t segment)
    : descriptor_(::open(anchor_path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct flock lock{};
  lock.l_type = F_RDLCK;
  lock.l_start = static_cast<off_t>(segment_locks(segment, segment).start);
  lock.l_len = 1;
  if (descriptor_ >= 0 && ::fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return;
  const int error_number = errno;
  if (descriptor_ >= 0) ::close(descriptor_);
  fail_system(error_number, anchor_path, "lock");
}

ViewLock::~ViewLock() { ::close(descriptor_); }

}  // namespace perdure::stream
