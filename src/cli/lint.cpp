#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/exec_words.hpp"
#include "base/lint_options.hpp"
#include "cli/commands.hpp"
#include "cli/support/other_programs.hpp"

namespace perdure::cli {
namespace {

/// The checker links LLVM, so it is a program of its own, which also reads the arguments.
class Lint final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.verbatim(words_);
    for (const auto& [name, placeholder, help] : lint_options) {
      arguments.option(name, placeholder, nullptr, help).kind =
          placeholder.empty() ? Argument::Kind::flag : Argument::Kind::option;
    }
  }

  Exit run() override {
    const std::string checker = sibling_program("perdure-lint");
    if (!std::filesystem::exists(checker)) {
      fail(ErrorCode::unsupported,
           "lint needs {}, which is built only with the compiler (PERDURE_BUILD_COMPILER)", checker);
    }
    words_.insert(words_.begin(), checker);
    ::execv(checker.c_str(), pointers_to(words_).data());
    fail_system(errno, checker, "start");
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace

const CommandEntry lint_command = {"lint", "Find crash-consistency bugs in C and C++ source",
                                   make_command<Lint>};

}  // namespace perdure::cli
