// perdure_bench: see docs/benchmarks.md for the method.

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "command_line.hpp"
#include "harness/child.hpp"
#include "harness/files.hpp"
#include "harness/machine.hpp"

namespace perdure::bench {
namespace {

void save_json(const Report& report, const std::filesystem::path& file) {
  if (file.empty()) return;
  std::ofstream output(file);
  output << report.to_json() << std::flush;
  if (!output) throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
}

Facts inspect_machine(const std::filesystem::path& directory) {
  const ScratchDirectory probe(directory);
  const std::string file_system = file_system_of(probe.path());
  if (file_system == "tmpfs" || file_system == "ramfs") {
    fmt::print(stderr, "warning: {} is in memory ({}), where a sync costs nothing. Put --dir on a disk.\n",
               directory.string(), file_system);
  }
  return describe_machine(probe.path());
}

void run(const Request& request) {
  throw_on_interrupt();
  Report report(std::cout);
  report.add_facts("machine", inspect_machine(request.settings.directory));
  report.add_facts("settings", request.settings.facts());
  // Saved at every step: a bad path shows at once, and a late failure loses no figures.
  save_json(report, request.json_file);
  for (const Suite& suite : request.suites) {
    if (suite.needs_server() && request.settings.server_program.empty()) {
      report.add_facts(std::string(suite.name) + "_skipped",
                       {{"reason", "built without perdure serve; name one with --server-program"}});
    } else {
      suite.run(request.settings, report);
    }
    save_json(report, request.json_file);
  }
  show_progress("done");
  report.print_targets();
}

}  // namespace
}  // namespace perdure::bench

int main(int argc, char** argv) {
  try {
    if (const auto request = perdure::bench::parse_command_line(argc, argv)) perdure::bench::run(*request);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "perdure_bench: " << error.what() << '\n';
    return 2;
  }
}
