#include "crash/history.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

std::string first_difference(const Contents& found, const Contents& expected) {
  const auto [left, right] = std::ranges::mismatch(found, expected);
  if (right == expected.end() || (left != found.end() && left->first < right->first)) {
    return format_text("'{:.40}' should not be there", left->first);
  }
  if (left == found.end() || left->first != right->first)
    return format_text("'{:.40}' is missing", right->first);
  const auto at = std::ranges::mismatch(left->second, right->second).in1 - left->second.begin();
  return format_text("'{:.40}' differs at byte {}", left->first, at);
}

}  // namespace

Position locate(Heap& heap, const History& history, const Position& floor) {
  Position position;
  for (std::size_t lane = 0; lane < history.lanes(); ++lane) {
    const Contents contents = read_contents(heap, lane);
    const std::size_t number = position.emplace_back(boundary_of(contents));
    if (number >= history.boundaries[lane].size()) {
      throw std::runtime_error(format_text("lane {} holds a change that was rolled back", lane));
    }
    const Contents& model = history.boundaries[lane][number]->contents;
    if (number < floor[lane]) {
      throw std::runtime_error(
          format_text("lane {} is at section {}, but {} was acknowledged", lane, number, floor[lane]));
    }
    if (contents != model) {
      throw std::runtime_error(format_text("lane {} is not as after section {}: {}", lane, number,
                                           first_difference(contents, model)));
    }
  }
  for (std::size_t lane = 0; lane < history.lanes(); ++lane) {
    if (!std::ranges::equal(history.boundaries[lane][position[lane]]->needs, position, std::less_equal())) {
      throw std::runtime_error(format_text("section {} of lane {} is there without one that came before it",
                                           position[lane], lane));
    }
  }
  return position;
}

}  // namespace perdure::testing
