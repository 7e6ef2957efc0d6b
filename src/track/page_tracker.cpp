#include "track/page_tracker.hpp"

#include "base/error.hpp"

namespace perdure::track {

TrackerChoice choose_tracker(Options::Tracker wanted) {
  if (wanted == Options::Tracker::compare) return {make_compare_tracker(), ""};
  try {
    return {make_userfaultfd_tracker(), ""};
  } catch (const Error& error) {
    if (wanted == Options::Tracker::automatic) return {make_compare_tracker(), error.what()};
    fail(ErrorCode::unsupported, "{}. Use the option tracker=compare or tracker=auto", error.what());
  }
}

}  // namespace perdure::track
