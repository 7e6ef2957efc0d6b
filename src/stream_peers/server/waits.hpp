#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

#include "stream/source.hpp"

namespace perdure::stream_peers {

/// The waits that are under way on one reader, each of which can be ended by itself. `Source::interrupt`
/// wakes whichever it likes. So a wait that is woken in another's place passes the interrupt on, and stands
/// aside until that other has ended.
class Waits {
 public:
  explicit Waits(stream::Source& source) : source_(source) {}

  /// From now on `call` can be cancelled. Throws `Error` if there are too many.
  void add(std::uint32_t call);
  /// For a call that was added, and will not be run.
  void remove(std::uint32_t call);
  /// Sleeps until there is news, or the call is cancelled. Then removes it.
  StoreEvent run(std::uint32_t call, std::int64_t after);

  /// Does nothing if the call has ended.
  void cancel(std::uint32_t call);
  void cancel_all();

 private:
  bool should_go_on(std::uint32_t call);
  [[nodiscard]] bool any_is_cancelled() const;

  stream::Source& source_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint32_t, bool> is_cancelled_;
};

}  // namespace perdure::stream_peers
