#include "compiler/lint/compile.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Threading.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <atomic>
#include <thread>

namespace perdure::lint {
namespace {

constexpr const char* clang_path = PERDURE_LINT_CLANG;

/// Where they are installed, or where the build folder has a link to them.
std::string perdure_headers(const std::string& own_path) {
  const llvm::StringRef home = llvm::sys::path::parent_path(own_path);
  const std::string in_build = absolute_path("perdure-include", home);
  return llvm::sys::fs::exists(in_build) ? in_build : absolute_path(PERDURE_LINT_HEADERS, home);
}

std::vector<std::string> command_for(const Job& job, const std::string& headers, const std::string& output) {
  const bool is_c = job.is_c();
  std::vector<std::string> words = {clang_path, "-DPD_LINT", "-idirafter", headers};
  // C99's plain `inline` would leave an unoptimised unit without the function's body.
  words.emplace_back(is_c ? "-fgnu89-inline" : "-std=gnu++20");
  const auto names_target = [](const std::string& flag) {
    return flag.starts_with("--target") || flag == "-target";
  };
  if (llvm::none_of(job.flags, names_target) && llvm::Triple(llvm::sys::getDefaultTargetTriple()).isX86()) {
    words.insert(words.end(), {"-mclwb", "-mclflushopt"});
  }
  for (const std::string& flag : job.flags) {
    // One list of flags may serve files of both languages.
    if (!flag.starts_with("-std=") || llvm::StringRef(flag).contains("++") != is_c) words.push_back(flag);
  }
  if (!job.directory.empty()) words.push_back("-working-directory=" + job.directory);
  const std::string& source = job.directory.empty() && !job.shown.starts_with('@') ? job.shown : job.path;
  words.insert(words.end(), {"-w", "-g", "-fstandalone-debug", "-O0", "-Xclang", "-disable-O0-optnone",
                             "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", "-emit-llvm",
                             "-c", "-o", output, "-x", is_c ? "c" : "c++", source});
  return words;
}

struct Outcome {
  Unit unit;
  /// Why there is no module.
  std::string message;
};

Outcome compile(const Job& job, const std::string& headers) {
  llvm::SmallString<128> bitcode;
  llvm::SmallString<128> messages;
  std::error_code error = llvm::sys::fs::createTemporaryFile("perdure-lint", "bc", bitcode);
  const llvm::FileRemover bitcode_remover(bitcode);
  if (!error) error = llvm::sys::fs::createTemporaryFile("perdure-lint", "txt", messages);
  const llvm::FileRemover messages_remover(messages);
  if (error) return {{}, "cannot make a temporary file: " + error.message() + '\n'};

  const std::vector<std::string> words = command_for(job, headers, absolute_path(bitcode));
  const std::vector<llvm::StringRef> arguments(words.begin(), words.end());
  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(clang_path, arguments, std::nullopt, {"", "", messages.str()},
                                               0, 0, &problem);
  if (status != 0) {
    const auto said = llvm::MemoryBuffer::getFile(messages);
    return {{}, (said ? (*said)->getBuffer().str() : "") + (problem.empty() ? "" : problem + '\n')};
  }
  const auto buffer = llvm::MemoryBuffer::getFile(bitcode);
  if (!buffer) return {{}, "clang has left no output: " + buffer.getError().message() + '\n'};
  Outcome outcome;
  outcome.unit.context = std::make_unique<llvm::LLVMContext>();
  outcome.unit.is_tracked = job.is_tracked;
  auto module = llvm::parseBitcodeFile(**buffer, *outcome.unit.context);
  if (!module) return {{}, "cannot read clang's output: " + llvm::toString(module.takeError()) + '\n'};
  outcome.unit.module = std::move(*module);
  return outcome;
}

}  // namespace

std::vector<Unit> compile_all(const std::vector<Job>& jobs, const std::string& own_path) {
  if (!llvm::sys::fs::can_execute(clang_path))
    throw Failure(std::string("lint needs ") + clang_path + ", which is not installed");
  const std::string headers = perdure_headers(own_path);
  std::vector<Outcome> outcomes(jobs.size());
  std::atomic<std::size_t> next = 0;
  {
    std::vector<std::jthread> workers(
        std::min<std::size_t>(jobs.size(), llvm::hardware_concurrency().compute_thread_count()));
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        for (std::size_t at = next++; at < jobs.size(); at = next++)
          outcomes[at] = compile(jobs[at], headers);
      });
    }
  }

  std::vector<Unit> units;
  std::vector<std::string> failed;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    llvm::errs() << outcomes[at].message;
    if (outcomes[at].unit.module == nullptr) failed.push_back(jobs[at].shown);
    units.push_back(std::move(outcomes[at].unit));
  }
  if (!failed.empty()) throw Failure("cannot compile " + llvm::join(failed, ", "));
  return units;
}

}  // namespace perdure::lint
