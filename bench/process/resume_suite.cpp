// The time from starting `perdure resume` to the program's first answer, beside a plain read of as many
// bytes.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <tuple>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "harness/child.hpp"
#include "harness/files.hpp"
#include "harness/statistics.hpp"
#include "process/checkpointed_run.hpp"
#include "process/pages_mailbox.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

constexpr unsigned resumed_interval_ms = 100;

/// A file of the program's size, in a directory of its own.
class PlainFile {
 public:
  PlainFile(const std::filesystem::path& directory, std::uint64_t size_mib)
      : path_(directory / "bytes"), size_bytes_(size_mib << 20) {
    std::filesystem::create_directory(directory);
    const std::string piece(std::size_t{1} << 20, 'x');
    std::ofstream file(path_);
    for (std::uint64_t count = 0; count < size_mib; ++count) file << piece;
    if (!file.flush()) throw std::runtime_error("cannot write " + path_.string());
    sync_files(directory);
  }

  /// Into fresh memory, from a warm page cache.
  [[nodiscard]] double time_read_ms() const {
    warm_page_cache(path_.parent_path());
    const Stopwatch watch;
    const Descriptor file([&] { return open(path_.c_str(), O_RDONLY | O_CLOEXEC); });
    const Mapping memory(size_bytes_);
    for (MutableBytes rest = memory.bytes(); !rest.empty();) {
      const ssize_t count = read(file.get(), rest.data(), rest.size());
      if (count <= 0) throw std::runtime_error("cannot read " + path_.string());
      rest = rest.subspan(static_cast<std::size_t>(count));
    }
    return 1000 * watch.seconds();
  }

 private:
  std::filesystem::path path_;
  std::uint64_t size_bytes_;
};

struct Resumes {
  double log_mib = 0;
  double median_ms = 0;
  double worst_ms = 0;
  double read_ms = 0;
  double ratio = 0;
};

class ResumeBench {
 public:
  ResumeBench(const Settings& settings, const std::filesystem::path& home)
      : size_bytes_(settings.process_mib << 20),
        rounds_(settings.rounds.value_or(3)),
        mailbox_(home / "mailbox"),
        run_(settings, home, resumed_interval_ms, mailbox_.command(settings.process_mib)),
        plain_(home / "plain", settings.process_mib) {
    run_.await_whole_checkpoint(size_bytes_);
  }

  /// Leaves about as much in the log as there is when a fold falls due. Call it after a resume.
  void lengthen_log() { std::ignore = answer_to(mailbox_.order_work(size_bytes_ / block_bytes * 3 / 5, 0)); }

  Resumes measure(int signal_number) {
    const std::uint64_t checksum = answer_to(mailbox_.order_checksum());
    std::vector<double> resumes_ms;
    std::vector<double> reads_ms;
    std::vector<double> logs_mib;
    for (unsigned round = 0; round < rounds_; ++round) {
      // The next to be reported may have been taken before the last answer.
      if (signal_number == SIGKILL) run_.await_checkpoint_after(run_.checkpoints().size() + 1);
      run_.end_by(signal_number);
      logs_mib.push_back(to_mib(run_.unfolded_bytes()));
      reads_ms.push_back(plain_.time_read_ms());
      resumes_ms.push_back(time_resume_ms());
      if (answer_to(mailbox_.order_checksum()) != checksum)
        throw std::runtime_error("the program's memory is not what it was before the resume");
    }
    return {quantile(logs_mib, 0.5), quantile(resumes_ms, 0.5), quantile(resumes_ms, 1),
            quantile(reads_ms, 0.5), paired_ratio(resumes_ms, reads_ms).median};
  }

 private:
  [[nodiscard]] std::uint64_t answer_to(unsigned order) const {
    return mailbox_.await_answer(order, run_.supervisor());
  }

  double time_resume_ms() {
    warm_page_cache(run_.directory());
    const unsigned nothing = mailbox_.order_work(0, 0);
    const Stopwatch watch;
    // No fold may shorten the log between rounds.
    run_.resume(fmt::format("fold_at={}MiB", (2 * size_bytes_ >> 20) + 32));
    std::ignore = answer_to(nothing);
    return 1000 * watch.seconds();
  }

  std::uint64_t size_bytes_;
  unsigned rounds_;
  PagesMailbox mailbox_;
  CheckpointedRun run_;
  PlainFile plain_;
};

}  // namespace

void run_process_resume(const Settings& settings, Report& report) {
  show_progress(fmt::format("process_resume: {} MiB", settings.process_mib));
  const ScratchDirectory home(settings.directory);
  const std::array<Resumes, 2> found = in_child("driver", [&] {
    ResumeBench bench(settings, home.path());
    const Resumes stopped = bench.measure(SIGTERM);
    bench.lengthen_log();
    return std::array{stopped, bench.measure(SIGKILL)};
  });
  Table table{"process_resume",
              fmt::format("to the first answer of a program of {} MiB, with a warm page cache",
                          settings.process_mib)};
  for (const auto& [signal_name, resumes] : {std::pair{"SIGTERM", found[0]}, {"SIGKILL", found[1]}}) {
    table.rows.push_back({{"after", signal_name},
                          {"log_mib", resumes.log_mib},
                          {"median_ms", resumes.median_ms},
                          {"worst_ms", resumes.worst_ms},
                          {"read_ms", resumes.read_ms},
                          {"ratio", resumes.ratio}});
    report.require_at_most(fmt::format("Process resume after {} (ms)", signal_name), resumes.median_ms, 1000);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
