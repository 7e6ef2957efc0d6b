#include "cli/commands.hpp"
#include "cli/support/run_arguments.hpp"

namespace perdure::cli {
namespace {

class Resume final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("DIR", run_.directory, "The directory of 'perdure run'");
    run_.declare(arguments);
    arguments.flag("--trust-files", run_.options.trusts_files,
                   "Go on even if the program's data files have changed");
    arguments.flag("--new-ids", run_.options.takes_new_ids,
                   "Use no namespace. The program gets new process and thread ids");
  }

  Exit run() override { return run_.run(process::resume_program); }

 private:
  RunArguments run_;
};

}  // namespace

const CommandEntry resume_command = {"resume", "Continue a program from its last checkpoint",
                                     make_command<Resume>};

}  // namespace perdure::cli
