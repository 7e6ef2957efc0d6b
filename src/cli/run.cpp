#include "cli/commands.hpp"
#include "cli/support/run_arguments.hpp"

namespace perdure::cli {
namespace {

class RunProgram final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--dir", "DIR", run_.directory, "Where the checkpoints go: a new or empty directory")
        .required = true;
    run_.declare(arguments);
    arguments.flag("--whole-stacks", run_.options.keeps_whole_stacks,
                   "For a program that keeps live data beyond a stack pointer");
    arguments.command(command_, "The program and its arguments, after --");
  }

  Exit run() override {
    return run_.run([&](const auto& options, const auto& observer) {
      return process::run_program(command_, options, observer);
    });
  }

 private:
  RunArguments run_;
  std::vector<std::string> command_;
};

}  // namespace

const CommandEntry run_command = {"run", "Run an unchanged program under checkpoints",
                                  make_command<RunProgram>};

}  // namespace perdure::cli
