#include <optional>
#include <string>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/probe/report.hpp"
#include "track/page_tracker.hpp"

namespace perdure::cli {
namespace {

class Probe final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("PATH", path_, "A directory on the medium to probe; by default the current one");
    arguments.flag("--study", study_, "Also compare the write-back instructions on data structures and logs");
    arguments.option("--caches", "L1,L2,LAST", caches_, "The cache sizes that set the study's working sets");
    arguments.flag("--quick", quick_, "Take few samples, for rough figures");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    const probe::Report report = investigate();
    json_ ? probe::print_report_as_json(report) : probe::print_report(report);
    return Exit::success;
  }

 private:
  [[nodiscard]] probe::Report investigate() const {
    if (caches_ && !study_) fail(ErrorCode::invalid_argument, "--caches is for --study");
    probe::Caches caches;
    if (study_) caches = caches_ ? probe::Caches::parse(*caches_) : probe::Caches::detect();

    probe::Report report;
    report.site = probe::inspect_site(path_.value_or("."));
    const track::TrackerChoice choice = track::choose_tracker(Options::Tracker::automatic);
    report.has_userfaultfd = choice.tracker->kind() == Options::Tracker::userfaultfd;
    report.tracker_note = choice.note;

    ProgressLine progress("Probing");
    report.costs = probe::measure_costs(report.site, quick_, progress);
    report.advice = probe::advise(report.site, report.costs, report.has_userfaultfd);
    if (study_) report.study = probe::run_study(report.site, caches, quick_, progress);
    return report;
  }

  std::optional<std::string> path_;
  std::optional<std::string> caches_;
  bool study_ = false;
  bool quick_ = false;
  bool json_ = false;
};

}  // namespace

const CommandEntry probe_command = {
    "probe", "Measure what this machine's media can do, and recommend options", make_command<Probe>};

}  // namespace perdure::cli
