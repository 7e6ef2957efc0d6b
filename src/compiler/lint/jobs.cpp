#include "compiler/lint/jobs.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/StringSaver.h>

#include <set>

#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

namespace path = llvm::sys::path;

constexpr std::uint64_t largest_database_mib = 256;
/// The format itself needs three levels.
constexpr int deepest_database = 16;
constexpr llvm::StringLiteral c_suffixes = ".c .h .i";
constexpr llvm::StringLiteral cpp_suffixes = ".cpp .cc .cxx .c++ .cp .C .CPP .hpp .hh .hxx .ii";

bool is_source(llvm::StringRef file) {
  return is_among(path::extension(file), c_suffixes) || is_among(path::extension(file), cpp_suffixes);
}

/// Drops the flags about output, optimisation, instrumentation and linking, which would change the IR or
/// write files.
void add_users_flags(llvm::ArrayRef<std::string> words, std::vector<std::string>& flags) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    const llvm::StringRef word = words[at];
    if (is_among(word, "-I -D -U -isystem -iquote -include -Xclang") && at + 1 < words.size()) {
      flags.insert(flags.end(), {words[at], words[at + 1]});
      ++at;
    } else if (is_among(word, "-o -MF -MT -MQ -MJ -L -l")) {
      ++at;
    } else if (!is_among(word, "-c -S -E -fsyntax-only --coverage") &&
               !starts_with_any(word,
                                "-o -O -g -M -l -L -Wl, -Wp,-M -Werror -flto -fsanitize -fprofile "
                                "-save-temps -fpass-plugin "
                                "-fdebug-prefix-map -ffile-prefix-map -fdebug-compilation-dir")) {
      flags.push_back(words[at]);
    }
  }
}

/// A build's compiler may be gcc, so only the flags that say what the source means are taken from it.
std::vector<std::string> meaningful_flags(llvm::ArrayRef<std::string> words) {
  std::vector<std::string> flags;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const llvm::StringRef word = words[at];
    const auto next = [&](std::size_t ahead) { return at + ahead < words.size() ? words[at + ahead] : ""; };
    if (word == "-include" || (word == "-Xclang" && next(1) == "-include")) {
      // Past the driver, which would look for another compiler's precompiled header.
      const std::size_t skipped = word == "-include" ? 1 : 3;
      flags.insert(flags.end(), {"-Xclang", "-include", "-Xclang", next(skipped)});
      at += skipped;
    } else if (is_among(word,
                        "-I -D -U -x -isystem -iquote -idirafter -imacros -isysroot --sysroot -target")) {
      flags.insert(flags.end(), {words[at], next(1)});
      ++at;
    } else if (is_among(word, "-o -MF -MT -MQ -Xclang -mllvm")) {
      ++at;
    } else if (
        starts_with_any(
            word,
            "-I -D -U -isystem -iquote -idirafter -std -march= -mavx -msse -mssse -mbmi -mcl -mrtm -mcx16 "
            "-mpopcnt -mlzcnt -mmovdir -maes -mpclmul -mfma -mcrc -mrdrnd --sysroot= --target= -nostdinc "
            "-pthread -fpack-struct -fshort- -funsigned-char -fsigned-char -fms-extensions -fno-exceptions "
            "-fno-rtti -ffreestanding -fopenmp -fno-char8_t -fsized-deallocation")) {
      flags.push_back(words[at]);
    }
  }
  // gcc only warns of these.
  for (const char* warning :
       {"implicit-function-declaration", "implicit-int", "int-conversion",
        "incompatible-function-pointer-types", "incompatible-pointer-types", "c++11-narrowing", "register"}) {
    flags.push_back(std::string("-Wno-") + warning);
  }
  return flags;
}

/// LLVM's parser recurses without a limit.
bool nests_too_deeply(llvm::StringRef json) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < json.size() && depth <= deepest_database; ++at) {
    if (json[at] == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      if (json[at] == '\\') ++at;
    } else {
      depth += json[at] == '[' || json[at] == '{' ? 1 : json[at] == ']' || json[at] == '}' ? -1 : 0;
    }
  }
  return depth > deepest_database;
}

/// With its response files expanded.
std::vector<std::string> command_of(const llvm::json::Object& entry, const std::string& directory,
                                    const std::string& where) {
  llvm::BumpPtrAllocator arena;
  llvm::StringSaver saver(arena);
  llvm::SmallVector<const char*> words;
  if (const llvm::json::Array* arguments = entry.getArray("arguments")) {
    for (const llvm::json::Value& argument : *arguments) {
      if (!argument.getAsString()) throw Failure(where + " has an argument that is not a string");
      words.push_back(saver.save(*argument.getAsString()).begin());
    }
  } else if (const auto command = entry.getString("command")) {
    llvm::cl::TokenizeGNUCommandLine(*command, saver, words);
  }
  if (words.empty()) throw Failure(where + " has neither \"arguments\" nor \"command\"");
  llvm::cl::ExpansionContext expansion(arena, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = expansion.setCurrentDir(directory).expandResponseFiles(words)) {
    throw Failure(where + ": " + llvm::toString(std::move(error)));
  }
  return {words.begin(), words.end()};
}

std::vector<Job> read_database(const std::string& given) {
  const std::string file = llvm::sys::fs::is_directory(given) ? given + "/compile_commands.json" : given;
  if (!llvm::sys::fs::exists(file)) {
    throw Failure("there is no " + file +
                  ". CMake writes compile_commands.json with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  }
  const std::string text = read_file(file, largest_database_mib);
  if (nests_too_deeply(text)) throw Failure(file + " nests more than 16 levels deep");
  auto parsed = llvm::json::parse(text);
  if (!parsed) throw Failure(file + " is not JSON: " + llvm::toString(parsed.takeError()));
  const llvm::json::Array* entries = parsed->getAsArray();
  if (entries == nullptr) throw Failure(file + " is not a list of compile commands");

  std::vector<Job> jobs;
  int number = 0;
  for (const llvm::json::Value& value : *entries) {
    const std::string where = file + ": entry " + std::to_string(++number);
    const llvm::json::Object* entry = value.getAsObject();
    if (entry == nullptr || !entry->getString("file")) throw Failure(where + " has no \"file\"");
    const std::string directory =
        absolute_path(entry->getString("directory").value_or("."), path::parent_path(absolute_path(file)));
    const std::string source = absolute_path(*entry->getString("file"), directory);
    const std::vector<std::string> command = command_of(*entry, directory, where);
    if (!is_source(source) || path::filename(source).starts_with("cmake_pch")) continue;
    const auto is_ours = [](const std::string& word) {
      return is_among(path::filename(word), "perdure-cc perdure-c++");
    };
    Job& job = jobs.emplace_back(Job{source, source, directory, meaningful_flags(command),
                                     llvm::any_of(llvm::ArrayRef(command).take_front(2), is_ours)});
    if (job.is_c() && path::filename(command.front()).contains("++"))
      job.flags.insert(job.flags.end(), {"-x", "c++"});
  }
  if (jobs.empty()) throw Failure(file + " lists no C or C++ file");
  return jobs;
}

}  // namespace

bool Job::is_c() const {
  for (std::size_t at = flags.size(); at-- > 0;) {
    if (flags[at] == "-x" && at + 1 < flags.size()) return !flags[at + 1].starts_with("c++");
    if (flags[at].starts_with("-xc")) return !flags[at].starts_with("-xc++");
  }
  return is_among(path::extension(path), c_suffixes);
}

std::vector<Job> plan_jobs(const Options& options) {
  std::vector<Job> jobs;
  const std::vector<Job> listed = options.database.empty() ? jobs : read_database(options.database);
  if (options.files.empty()) jobs = listed;
  for (const std::string& file : options.files) {
    if (!llvm::sys::fs::exists(file)) throw Failure("there is no file " + file);
    if (!llvm::sys::fs::is_regular_file(file))
      throw Failure(file + " is not a file. For a build folder, use -p");
    const std::string source = absolute_path(file);
    const auto entry = llvm::find_if(listed, [&](const Job& job) { return job.path == source; });
    if (entry == listed.end() && !listed.empty())
      throw Failure("the compile commands in " + options.database + " do not list " + file);
    jobs.push_back(entry != listed.end() ? *entry : Job{.path = source});
    jobs.back().shown = file;
    const auto names_language = [](const std::string& flag) { return flag.starts_with("-x"); };
    if (!is_source(file) && llvm::none_of(options.flags, names_language)) {
      throw Failure(file + " is not named like C or C++ source. Give its language with -- -x c or -- -x c++");
    }
  }
  std::set<std::string> seen;
  std::erase_if(jobs, [&](const Job& job) { return !seen.insert(job.path).second; });
  for (Job& job : jobs) {
    add_users_flags(options.flags, job.flags);
    job.is_tracked |= llvm::is_contained(job.flags, "-DPD_COMPILER");
  }
  return jobs;
}

}  // namespace perdure::lint
