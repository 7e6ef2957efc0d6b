#include "track/page_tracker.hpp"

#include "base/error.hpp"

namespace perdure::track {

TrackerChoice choose_tracker(Options::Tracker wanted) {
  TrackerChoice choice;
  try {
    if (wanted != Options::Tracker::compare) choice.tracker = make_userfaultfd_tracker();
  } catch (const Error& error) {
    if (wanted == Options::Tracker::userfaultfd) {
      fail(ErrorCode::unsupported, "{}. Use the option tracker=compare or tracker=auto", error.what());
    }
    choice.note = error.what();
  }
  if (!choice.tracker) choice.tracker = make_compare_tracker();
  return choice;
}

}  // namespace perdure::track
