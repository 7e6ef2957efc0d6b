#pragma once

#include <perdure/group.h>
#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::stream {

/// The ranks that open a store together, or one that opens it alone. Members that talk to other ranks are
/// collective. A failure of the transport throws `Error`.
class Team {
 public:
  /// Alone.
  Team() = default;
  /// Releases `group` at its end.
  explicit Team(const pd_group& group);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] bool is_group() const { return group_.has_value(); }
  [[nodiscard]] int place() const { return group_ ? group_->rank : 0; }
  [[nodiscard]] int size() const { return group_ ? group_->size : 1; }

  template <class T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(static_cast<std::size_t>(size()));
    gather_bytes(bytes_of(own), std::as_writable_bytes(std::span(all)));
    return all;
  }

  /// Says that all ranks are about to end their part together.
  void end_in_step() { is_in_step_ = true; }

  /// Runs `step` on each rank. If it throws on any, this throws on all.
  void together(detail::FunctionRef<void()> step);

  /// Sends `out` to one rank, and receives from another into the room that `make_room` gives. A rank of -1
  /// leaves that half out. `make_room` refuses by giving too little. Returns whether all of `out` has
  /// arrived.
  bool transfer(int to, Bytes out, int from, detail::FunctionRef<MutableBytes(std::uint64_t)> make_room);

  /// How far one rank is, or all are. Each number only grows.
  struct Marks {
    std::int64_t durable = 0;
    /// The last versions whose copies to the archive succeeded, and failed.
    std::int64_t copied = 0;
    std::int64_t failed = 0;
  };
  /// Neither waits, and ranks need not call them equally often. The news, if any, is the least `durable` and
  /// `copied` that the ranks have offered, and the greatest `failed` that they have offered since.
  std::optional<Marks> poll_least();
  void offer(const Marks& own);
  /// The last call. It waits for all ranks.
  Marks settle_least(const Marks& own);

 private:
  void gather_bytes(Bytes own, MutableBytes all);
  void exchange(int to, Bytes out, int from, MutableBytes in);
  std::optional<Marks> finish_search(bool waits);

  std::optional<pd_group> group_;
  std::int64_t searches_ = 0;
  std::int64_t least_copied_ = 0;
  bool is_searching_ = false;
  bool is_in_step_ = false;
};

}  // namespace perdure::stream
