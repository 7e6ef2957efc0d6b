#pragma once

#include <vector>

#include "base/mapping.hpp"
#include "process/control/remote_memory.hpp"
#include "process/store/vault.hpp"

namespace perdure::process {

/// The memory that one checkpoint changes. It is copied during the pause, and stored after it. If there is
/// more than the buffer holds, the earlier part is stored at once.
class Changes {
 public:
  explicit Changes(Vault& vault);

  void clear(Range range) { pieces_.push_back({range, Kind::zeros}); }
  /// The copy may be made as late as `finish_copying`.
  void copy(Range range, bool is_stack, const RemoteMemory& memory);
  void finish_copying(const RemoteMemory& memory);

  /// Passes all to the vault, in order.
  void store();

 private:
  enum class Kind : std::uint8_t { zeros, pages, stack };
  struct Piece {
    Range range;
    Kind kind;
  };

  Vault& vault_;
  Mapping buffer_;
  std::vector<Piece> pieces_;
  std::vector<Range> uncopied_;
  std::size_t copied_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t touched_bytes_ = 0;
};

}  // namespace perdure::process
