#include "cli/probe/study/study.hpp"

#include <array>
#include <utility>

#include "base/format.hpp"
#include "base/options.hpp"
#include "cli/probe/study/logs.hpp"
#include "cli/probe/study/lru_list.hpp"
#include "cli/probe/study/neighbour.hpp"
#include "cli/probe/study/workloads.hpp"
#include "cli/probe/timing.hpp"
#include "medium/dax/instructions.hpp"
#include "medium/dax/processor_lines.hpp"

namespace perdure::cli::probe {
namespace {

template <class T>
struct Named {
  const char* name;
  T value;
};

constexpr std::array<Named<Logging>, 2> loggings = {{{"undo", Logging::undo}, {"redo", Logging::redo}}};
constexpr std::array<Named<unsigned>, 3> write_percents = {{{"data", 100}, {"links", 0}, {"mixed", 75}}};
constexpr std::array<unsigned, 3> logged_percents = {90, 50, 10};
constexpr std::array<Named<Neighbour::Kind>, 2> neighbour_kinds = {
    {{"memory-bound", Neighbour::Kind::memory_bound}, {"compute-bound", Neighbour::Kind::compute_bound}}};

class StudyRun {
 public:
  StudyRun(const Site& site, const Caches& caches, bool quick, ProgressLine& progress)
      : site_(site),
        sizes_{{{"tiny", caches.first_bytes * 9 / 10},
                {"small", caches.second_bytes * 9 / 10},
                {"medium", caches.last_bytes * 9 / 10},
                {"large", caches.last_bytes * 2}}},
        rounds_(quick ? 1 : 7),
        operations_(quick ? 1000 : 20'000),
        progress_(progress) {
    for (const dax::WriteBackInstruction& instruction : dax::write_back_instructions()) {
      Options options;
      options.write_back = instruction.name;
      lines_.push_back(dax::make_lines(options));
      study_.instructions.emplace_back(name_of(instruction.name));
    }
  }

  Study run() && {
    for (const StructureKind& kind : structure_kinds) {
      for (const auto& size : sizes_) study_structure(kind, size);
    }
    study_logging();
    return std::move(study_);
  }

 private:
  void study_structure(const StructureKind& kind, const Named<std::uint64_t>& size) {
    const TestMemory memory(site_, size.value);
    const Workload workload = kind.build(memory.bytes());
    add_row(study_.structures, {std::string(kind.name), size.name}, size.value, warmed(workload));
    if (&size != &sizes_.back() || !runs_alongside_) return;

    Neighbour neighbour(size.value);
    for (const auto& program : neighbour_kinds) {
      add_row(study_.alongside, {std::string(kind.name), program.name}, size.value, [&](Barrier barrier) {
        return neighbour.time_step_ns(program.value, 10 * operations_, [&] { workload(100, barrier); });
      });
    }
  }

  void study_logging() {
    const std::uint64_t size_bytes = sizes_.back().value;
    const TestMemory memory(site_, size_bytes);
    const TestMemory log_memory(site_, LogSpace::bytes_for(lru_transaction_words));
    LruList list(memory.bytes());
    for (const auto& changes : write_percents) {
      for (const unsigned logged : logged_percents) {
        for (const auto& log : loggings) {
          const Workload workload =
              lru_workload(list, log_memory.bytes(), log.value, {logged, changes.value});
          add_row(study_.logging, {log.name, changes.name, format_text("{}%", logged)}, size_bytes,
                  warmed(workload));
        }
      }
    }
  }

  /// The instruction before may have emptied the caches, so each run starts with some operations untimed.
  [[nodiscard]] std::function<double(Barrier)> warmed(const Workload& workload) const {
    return [this, &workload](Barrier barrier) {
      workload(operations_ / 2, barrier);
      return workload(operations_, barrier);
    };
  }

  // The instructions take turns, so that a slow moment of the machine does not fall on one alone.
  void add_row(StudyTable& table, std::vector<std::string> labels, std::uint64_t size_bytes,
               const std::function<double(Barrier)>& time_ns) {
    std::vector<double> baselines;
    std::vector<std::vector<double>> ratios(lines_.size());
    for (std::size_t round = 0; round < rounds_; ++round) {
      baselines.push_back(time_ns({}));
      for (std::size_t index = 0; index < lines_.size(); ++index) {
        ratios[index].push_back(time_ns({lines_[index].get()}) / baselines.back());
      }
      progress_(++rounds_done_, rounds_ * row_count());
    }
    StudyRow& row = table.rows.emplace_back(StudyRow{std::move(labels), size_bytes, median(baselines), {}});
    for (const std::vector<double>& each : ratios) row.slowdowns.push_back(median(each));
  }

  [[nodiscard]] std::size_t row_count() const {
    return structure_kinds.size() * (sizes_.size() + (runs_alongside_ ? neighbour_kinds.size() : 0)) +
           loggings.size() * write_percents.size() * logged_percents.size();
  }

  const Site& site_;
  std::array<Named<std::uint64_t>, 4> sizes_;
  std::size_t rounds_;
  std::size_t operations_;
  bool runs_alongside_ = Neighbour::can_run_alongside();
  std::vector<std::unique_ptr<Lines>> lines_;
  ProgressLine& progress_;
  std::size_t rounds_done_ = 0;
  Study study_;
};

}  // namespace

Study run_study(const Site& site, const Caches& caches, bool quick, ProgressLine& progress) {
  progress.start("Running the study");
  return StudyRun(site, caches, quick, progress).run();
}

}  // namespace perdure::cli::probe
