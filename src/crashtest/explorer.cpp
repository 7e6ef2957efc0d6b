#include "crashtest/explorer.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <string_view>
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
  /// A fence or a declared write, of which a run has very many.
  bool is_among_stores = false;
};

bool rules_out_states(const sim::Operation& operation) {
  return operation.kind == Kind::sync || operation.kind == Kind::sync_directory ||
         operation.kind == Kind::sync_parent || (operation.kind == Kind::observe && !operation.found);
}

bool is_crash_point_among_stores(const sim::Operation& operation) {
  return operation.kind == Kind::fence || operation.kind == Kind::declared_write;
}

std::vector<CutPoint> find_cut_points(const sim::Trace& trace, const ExplorationPlan& plan) {
  const std::size_t last_step = std::min(plan.last_step, trace.operations.size());
  DiskModel model(trace);
  std::vector<CutPoint> points;
  for (std::size_t step = plan.first_step; step <= last_step; ++step) {
    const bool is_among_stores = step < last_step && is_crash_point_among_stores(trace.operations[step]);
    if (step < last_step && !is_among_stores && !rules_out_states(trace.operations[step])) continue;
    model.advance_to(step);
    constexpr std::size_t countless = 64;  // So many choices have more selections than any budget.
    points.push_back({step, count_selections(model.choices(countless), plan.max_cuts), 0, is_among_stores});
  }
  return points;
}

/// Gives every point the same quota, or all that it can use. What is left over goes to the last point, and
/// to others at random.
/// Returns what none could use.
std::uint64_t share_out(std::uint64_t budget, std::vector<CutPoint*> hungry, std::mt19937_64& random) {
  std::ranges::sort(hungry, std::greater(), &CutPoint::step);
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
  return budget;
}

/// Every sync, and a few fences of each kind: with the same call site, after the same one. A mistake that
/// is made once in a run would otherwise drown among the fences of ordinary commits.
std::vector<CutPoint*> representatives(std::vector<CutPoint>& points, const sim::Trace& trace,
                                       std::mt19937_64& random) {
  constexpr int picks_per_kind = 3;
  std::vector<CutPoint*> picked;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<CutPoint*>> kinds;
  std::string_view previous;
  for (CutPoint& point : points) {
    if (!point.is_among_stores) picked.push_back(&point);
    if (point.step == trace.operations.size() || trace.operations[point.step].site.empty()) continue;
    const std::string_view site = trace.operations[point.step].site;
    if (point.is_among_stores) kinds[{previous, site}].push_back(&point);
    previous = site;
  }
  for (auto& [sites, kind] : kinds) {
    for (int pick = 0; pick < picks_per_kind && !kind.empty(); ++pick) {
      picked.push_back(std::exchange(kind[random() % kind.size()], kind.back()));
      kind.pop_back();
    }
  }
  return picked;
}

void plan_quotas(std::uint64_t budget, std::vector<CutPoint>& points, const sim::Trace& trace,
                 std::mt19937_64& random) {
  const std::vector<CutPoint*> few = representatives(points, trace, random);
  const std::uint64_t for_all = few.size() == points.size() ? 0 : budget / 3;
  const std::uint64_t unused = share_out(budget - for_all, few, random);
  std::vector<CutPoint*> all(points.size());
  std::ranges::transform(points, all.begin(), [](CutPoint& point) { return &point; });
  share_out(for_all + unused, all, random);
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
    if (result_.cuts == allowed_cuts_) {
      result_.is_exhaustive = false;
      return true;
    }
    model_.advance_to(point.step);
    const std::vector<Choice> choices = model_.choices();
    Selector selector(choices, allowed_cuts_ - result_.cuts, seed);
    if (point.is_among_stores) selector.leave_extremes_to_chance();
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
  plan_quotas(plan.max_cuts, points, trace, random);
  std::uint64_t planned_cuts = 0;
  for (const CutPoint& point : points) planned_cuts += point.quota;
  Explorer explorer(trace, planned_cuts, visit);
  for (const CutPoint& point : points) {
    if (!explorer.cut_at(point, random())) break;
  }
  return explorer.result();
}

}  // namespace perdure::crashtest
