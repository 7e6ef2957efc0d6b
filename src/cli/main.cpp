#include <algorithm>
#include <csignal>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/support/command_line.hpp"
#include "cli/support/output.hpp"

int main(int argc, char** argv) {
  using namespace perdure::cli;
  constexpr int ended_by_sigpipe = 128 + SIGPIPE;

  // A file size limit then fails the write, which we report. Unlike SIG_IGN, children do not inherit this.
  std::signal(SIGXFSZ, [](int /*number*/) {});
  try {
    const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    const Exit exit = run_command_line(words, all_commands);
    flush_output();
    return static_cast<int>(exit);
  } catch (const OutputClosed&) {
    return ended_by_sigpipe;
  } catch (const std::bad_alloc&) {
    print_message("out of memory");
  } catch (const std::exception& error) {
    print_message(error.what());
  }
  return static_cast<int>(Exit::error);
}
