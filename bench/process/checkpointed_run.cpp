#include "process/checkpointed_run.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "heap/engines/checkpoint/folder.hpp"
#include "log/anchor.hpp"
#include "systems/catalog.hpp"

namespace perdure::bench {
namespace {

constexpr double event_patience_seconds = 300;

void poll_until(const Program& program, const char* event, const std::function<bool()>& has_happened) {
  for (const Stopwatch watch; !has_happened(); sleep_seconds(0.002)) {
    if (watch.seconds() < event_patience_seconds) continue;
    throw std::runtime_error(fmt::format("waited {} s in vain for {}. The last output:\n{}",
                                         event_patience_seconds, event, program.last_output()));
  }
}

ReportedCheckpoint parse_checkpoint(const std::string& line) {
  const nlohmann::json fields = nlohmann::json::parse(line);
  const auto number = [&](const char* name) { return fields.at(name).get<std::uint64_t>(); };
  return {number("checkpoint"), static_cast<double>(number("pause_us")) / 1000, number("log_bytes"),
          number("stack_bytes"), number("stack_page_bytes")};
}

}  // namespace

void await_event(const Program& program, const char* event, const std::function<bool()>& has_happened) {
  poll_until(program, event, [&] {
    program.check_running();
    return has_happened();
  });
}

CheckpointedRun::CheckpointedRun(const Settings& settings, std::filesystem::path home, unsigned interval_ms,
                                 const std::vector<std::string>& command)
    : settings_(settings), home_(std::move(home)) {
  std::vector<std::string> last_arguments{"--"};
  last_arguments.insert(last_arguments.end(), command.begin(), command.end());
  start({"run", "--dir", directory(), "--interval", fmt::format("{}ms", interval_ms)}, "", last_arguments);
}

void CheckpointedRun::start(std::vector<std::string> arguments, const std::string& options,
                            const std::vector<std::string>& last_arguments) {
  arguments.insert(arguments.begin(),
                   settings_.server_program.empty() ? PERDURE_COMMAND : settings_.server_program);
  arguments.insert(arguments.end(), {"--report", home_ / "report", "--options",
                                     join_options(settings_.heap_options, options)});
  arguments.insert(arguments.end(), last_arguments.begin(), last_arguments.end());
  // A new file each time: the first is the program's output, which a resume must find as it was.
  supervisor_.emplace(std::move(arguments), home_ / fmt::format("output.{}", start_count_++));
}

const std::vector<ReportedCheckpoint>& CheckpointedRun::checkpoints() {
  if (!report_.is_open()) report_.open(home_ / "report");
  report_.clear();
  for (std::string part; std::getline(report_, part);) {
    unfinished_line_ += part;
    if (!report_.eof()) checkpoints_.push_back(parse_checkpoint(std::exchange(unfinished_line_, {})));
  }
  return checkpoints_;
}

void CheckpointedRun::await_checkpoint_after(std::size_t count) {
  await_event(supervisor(), "a checkpoint", [&] { return checkpoints().size() > count; });
}

ReportedCheckpoint CheckpointedRun::await_whole_checkpoint(std::uint64_t size_bytes) {
  ReportedCheckpoint whole;
  await_event(supervisor(), "a checkpoint of all the memory", [&] {
    if (!checkpoints().empty()) whole = std::ranges::max(checkpoints_, {}, &ReportedCheckpoint::log_bytes);
    return whole.log_bytes >= size_bytes;
  });
  const detail::checkpoint::FoldPolicy policy(Options::parse(settings_.heap_options).fold_at_bytes,
                                              size_bytes);
  if (size_bytes >= policy.start_bytes)
    await_event(supervisor(), "the first fold", [&] { return first_unfolded() > whole.number; });
  return whole;
}

std::uint64_t CheckpointedRun::first_unfolded() const {
  Options existing;
  existing.create = false;
  existing.network_fs = true;
  const std::unique_ptr<Medium> medium = open_medium(directory(), existing);
  std::unique_ptr<File> file = medium->open(log::AnchorFile::name, Access::read);
  const std::optional<Uuid> owner = file ? log::AnchorFile::owner_of(*file) : std::nullopt;
  if (!owner) throw std::runtime_error(directory().string() + " has no log");
  return log::AnchorFile(std::move(file), *owner, Access::read).read().anchor.start.batch;
}

std::uint64_t CheckpointedRun::unfolded_bytes() {
  const std::uint64_t first = first_unfolded();
  std::uint64_t total_bytes = 0;
  for (const ReportedCheckpoint& checkpoint : checkpoints()) {
    if (checkpoint.number >= first) total_bytes += checkpoint.log_bytes;
  }
  return total_bytes;
}

void CheckpointedRun::send_signal(int number) const { kill(supervisor().id(), number); }

void CheckpointedRun::end_by(int signal_number) {
  send_signal(signal_number);
  poll_until(supervisor(), "the supervisor to end", [&] { return supervisor().has_ended(); });
  supervisor_.reset();
}

void CheckpointedRun::resume(const std::string& options) { start({"resume", directory()}, options, {}); }

}  // namespace perdure::bench
