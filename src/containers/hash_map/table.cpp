#include "containers/hash_map/table.hpp"

#include <mutex>

#include "base/error.hpp"

namespace perdure::hash_map {

void refuse_reentry(const Table& table) {
  fail(ErrorCode::misuse,
       "{}: a HashMap was called from a callback that holds a HashMap's lock, which could deadlock. Call it "
       "after the callback has returned",
       table.core().path());
}

void leave_wrong_segment(const Table& table, Segment& segment, Hash hash) {
  const std::lock_guard unlock(segment.lock, std::adopt_lock);
  if (&table.segment_for(hash) != &segment) return;
  fail_damaged(table.core().path(), "a hash map's directory leads to the wrong segment");
}

}  // namespace perdure::hash_map
