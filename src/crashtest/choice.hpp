#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace perdure::crashtest {

/// Something that a power cut decides: a sector's content, a file's length, or whether a change of name
/// has happened. Option 0 is what is durable, and option N the Nth change since.
struct Choice {
  /// For each change, the index of the operation that made it.
  std::vector<std::size_t> changed_at;
  /// The sectors of one file share a group. Every other choice is alone in its own.
  std::size_t group = 0;

  [[nodiscard]] std::size_t newest() const { return changed_at.size(); }
};

class ChoiceList {
 public:
  void add_to_new_group(std::vector<std::size_t> changed_at) {
    choices_.push_back({std::move(changed_at), choices_.empty() ? 0 : choices_.back().group + 1});
  }
  void add_to_last_group(std::vector<std::size_t> changed_at) {
    choices_.push_back({std::move(changed_at), choices_.back().group});
  }
  std::vector<Choice> take() { return std::move(choices_); }

 private:
  std::vector<Choice> choices_;
};

/// One option for each of a list of choices.
using Selection = std::vector<std::size_t>;

/// Hands out a selection's options in the order in which the choices were listed.
class SelectionReader {
 public:
  explicit SelectionReader(const Selection& selection) : selection_(selection) {}
  std::size_t next() { return selection_.at(position_++); }

 private:
  const Selection& selection_;
  std::size_t position_ = 0;
};

}  // namespace perdure::crashtest
