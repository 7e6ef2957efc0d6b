#include "crashtest/explorer.hpp"

#include <algorithm>
#include <random>
#include <unordered_map>
#include <utility>
#include <vector>

#include "crashtest/disk_model.hpp"
#include "crashtest/selector.hpp"

namespace perdure::crashtest {
namespace {

using Kind = sim::Operation::Kind;

/// A sample is given up after this many proposals in a row that were visited before.
constexpr unsigned max_repeats = 24;

struct CutPoint {
  std::size_t step = 0;
  std::uint64_t selections = 0;
  std::uint64_t quota = 0;
};

bool rules_out_states(const sim::Operation& operation) {
  return operation.kind == Kind::sync || operation.kind == Kind::sync_directory ||
         operation.kind == Kind::sync_parent || (operation.kind == Kind::observe && !operation.found);
}

std::vector<CutPoint> find_cut_points(const sim::Trace& trace, const ExplorationPlan& plan) {
  const std::size_t last_step = std::min(plan.last_step, trace.operations.size());
  DiskModel model(trace);
  std::vector<CutPoint> points;
  for (std::size_t step = plan.first_step; step <= last_step; ++step) {
    if (step < last_step && !rules_out_states(trace.operations[step])) continue;
    model.advance_to(step);
    points.push_back({step, count_selections(model.choices(), plan.max_cuts)});
  }
  return points;
}

/// Gives every point the same quota, or all that it can use. What is left over goes to the last point, and
/// to others at random.
void share_out(std::uint64_t budget, std::vector<CutPoint>& points, std::mt19937_64& random) {
  std::vector<CutPoint*> hungry;
  for (auto point = points.rbegin(); point != points.rend(); ++point) hungry.push_back(&*point);
  for (std::size_t at = 2; at < hungry.size(); ++at) std::swap(hungry[at], hungry[1 + random() % at]);
  while (budget > 0 && !hungry.empty()) {
    const std::uint64_t share = std::max<std::uint64_t>(budget / hungry.size(), 1);
    for (CutPoint* point : hungry) {
      const std::uint64_t given = std::min({share, budget, point->selections - point->quota});
      point->quota += given;
      budget -= given;
    }
    std::erase_if(hungry, [](const CutPoint* point) { return point->quota == point->selections; });
  }
}

class Explorer {
 public:
  Explorer(const sim::Trace& trace, std::uint64_t planned_cuts, detail::FunctionRef<bool(const Cut&)> visit)
      : trace_(trace), planned_cuts_(planned_cuts), visit_(visit), model_(trace) {}

  [[nodiscard]] const Exploration& result() const { return result_; }

  /// Returns false if the visitor has.
  bool cut_at(const CutPoint& point, std::uint64_t seed) {
    // What an earlier point could not use is passed on.
    allowed_cuts_ += point.quota;
    model_.advance_to(point.step);
    const std::vector<Choice> choices = model_.choices();
    Selector selector(choices, allowed_cuts_ - result_.cuts, seed);
    for (unsigned repeats = 0; const auto selection = selector.next();) {
      if (result_.cuts == allowed_cuts_ || (repeats == max_repeats && !selector.is_exhaustive())) {
        result_.is_exhaustive = false;
        break;
      }
      const Cut cut = make_cut(point.step, choices, *selection);
      if (!is_new(cut)) {
        ++repeats;
        continue;
      }
      repeats = 0;
      ++result_.cuts;
      if (!visit_(cut)) {
        result_.is_exhaustive = false;
        return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] Cut make_cut(std::size_t step, const std::vector<Choice>& choices,
                             const Selection& selection) const {
    Cut cut{step, trace_.acknowledged_at(step), choices.size(),
            0,    model_.after_cut(selection),  planned_cuts_};
    for (std::size_t at = 0; at < choices.size(); ++at) cut.lost += selection[at] != choices[at].newest();
    return cut;
  }

  bool is_new(const Cut& cut) {
    const auto [seen, is_first] =
        acknowledged_by_state_.try_emplace(fingerprint(cut.state), cut.acknowledged);
    result_.distinct_states = acknowledged_by_state_.size();
    return std::exchange(seen->second, cut.acknowledged) != cut.acknowledged || is_first;
  }

  const sim::Trace& trace_;
  std::uint64_t planned_cuts_;
  detail::FunctionRef<bool(const Cut&)> visit_;
  DiskModel model_;
  Exploration result_;
  std::uint64_t allowed_cuts_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> acknowledged_by_state_;
};

}  // namespace

Exploration explore(const sim::Trace& trace, const ExplorationPlan& plan,
                    detail::FunctionRef<bool(const Cut&)> visit) {
  std::mt19937_64 random(plan.seed);
  std::vector<CutPoint> points = find_cut_points(trace, plan);
  share_out(plan.max_cuts, points, random);
  std::uint64_t planned_cuts = 0;
  for (const CutPoint& point : points) planned_cuts += point.quota;
  Explorer explorer(trace, planned_cuts, visit);
  for (const CutPoint& point : points) {
    if (!explorer.cut_at(point, random())) break;
  }
  return explorer.result();
}

}  // namespace perdure::crashtest
