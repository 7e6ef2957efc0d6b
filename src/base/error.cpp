#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace perdure {

Error::Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

std::string describe_errno(int error_number) { return std::generic_category().message(error_number); }

void fail_system(int error_number, std::string_view path, std::string_view action) {
  const std::string cause = describe_errno(error_number);
  if (error_number == ENOSPC || error_number == EDQUOT) {
    fail(ErrorCode::disk_full,
         "{}: cannot {}: the disk is full ({}). Free some space and open it again; what was synced is "
         "safe",
         path, action, cause);
  }
  fail(ErrorCode::io, "{}: cannot {}: {}", path, action, cause);
}

void fail_damaged(std::string_view path, std::string_view cause) {
  fail(ErrorCode::damaged, "{} is damaged: {}. Restore it from a backup", path, cause);
}

}  // namespace perdure
