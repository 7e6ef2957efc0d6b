#include "compiler/lint/options.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include "base/lint_options.hpp"
#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

constexpr const char* default_config = ".perdure-lint";
constexpr std::uint64_t largest_config_mib = 1;

std::string rule_names() {
  std::vector<llvm::StringRef> names;
  names.reserve(std::size(all_rules));
  for (const RuleInfo& rule : all_rules) names.emplace_back(rule.name);
  return llvm::join(names, ", ");
}

/// `where` begins the message of a mistake.
void switch_rules(RuleSet& rules, llvm::StringRef list, bool is_on, const std::string& where) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SplitString(list, names, ", \t");
  if (names.empty()) throw Failure(where + "a rule is missing. The rules are " + rule_names());
  for (const llvm::StringRef name : names) {
    const std::optional<Rule> rule = rule_named(name);
    if (!rule) throw Failure(where + "there is no rule '" + name.str() + "'. The rules are " + rule_names());
    rules.set(*rule, is_on);
  }
}

void read_config_line(Options& options, llvm::StringRef line, const std::string& where) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(line, words, " \t\r,");
  if (words.empty()) return;
  const std::string kind = words.front().str();
  const auto subjects = llvm::ArrayRef(words).drop_front();
  if (kind == "disable") return switch_rules(options.rules, llvm::join(subjects, " "), false, where + ": ");
  const bool is_about_field = is_among(kind, field_facts);
  if (!is_about_field && !is_among(kind, function_facts)) {
    throw Failure(where + ": '" + kind + "' is none of: disable " + function_facts.str() + ' ' +
                  field_facts.str());
  }
  const std::string wanted =
      where + ": '" + kind + "' takes " + (is_about_field ? "STRUCT.FIELD" : "the name of a function");
  if (subjects.empty()) throw Failure(wanted);
  for (const llvm::StringRef subject : kind == "sentinel" ? subjects.take_front() : subjects) {
    const auto [type, field] = subject.rsplit('.');
    if (is_about_field && (type.empty() || field.empty()))
      throw Failure(wanted + ", not '" + subject.str() + "'");
    options.facts.push_back({kind, subject.str(), {}, where});
  }
  if (kind == "sentinel") options.facts.back().data.assign(subjects.begin() + 1, subjects.end());
}

void read_config(Options& options, const std::string& path) {
  std::string lines = read_file(path, largest_config_mib);
  if (lines.find('\0') != std::string::npos) throw Failure(path + " is not UTF-8 text");
  // A carriage return alone ends a line too.
  for (std::size_t at = 0; (at = lines.find('\r', at)) != std::string::npos; ++at) {
    if (lines.compare(at, 2, "\r\n") != 0) lines[at] = '\n';
  }
  int number = 0;
  for (const llvm::StringRef line : llvm::split(lines, '\n')) {
    read_config_line(options, line.split('#').first, path + ':' + std::to_string(++number));
  }
}

class Parser {
 public:
  explicit Parser(std::span<const std::string> words) : words_(words) {}

  Options parse() {
    while (!words_.empty() && words_.front() != "--") read_word();
    if (!words_.empty()) options_.flags.assign(words_.begin() + 1, words_.end());
    if (options_.wants_help) return options_;
    if (options_.files.empty() && options_.database.empty()) {
      throw Failure("lint needs source files, or -p with a build folder. See 'perdure lint --help'");
    }
    if (config_ || llvm::sys::fs::exists(default_config))
      read_config(options_, config_.value_or(default_config));
    // The command line overrides the file.
    if (!only_.empty()) options_.rules.clear();
    for (const std::string& list : only_) switch_rules(options_.rules, list, true, "--only: ");
    for (const std::string& list : disabled_) switch_rules(options_.rules, list, false, "--disable: ");
    return options_;
  }

 private:
  void read_word() {
    const llvm::StringRef word = take();
    const auto [name, attached] = word.split('=');
    const auto value = [&, name = name, attached = attached] {
      if (!word.contains('=') && !words_.empty() && words_.front() != "--") return take();
      if (attached.empty()) throw Failure(name.str() + " needs a value");
      return attached.str();
    };
    if (word == "--help" || word == "-h") {
      options_.wants_help = true;
    } else if (word == "--json" || word == "--sarif") {
      const Format format = word == "--json" ? Format::json : Format::sarif;
      if (options_.format != Format::text && options_.format != format)
        throw Failure("choose one of --json and --sarif");
      options_.format = format;
    } else if (word == "--times") {
      options_.shows_times = true;
    } else if (name == "-p") {
      options_.database = value();
    } else if (name == "--config") {
      config_ = value();
    } else if (name == "--entry") {
      options_.facts.push_back({"entry", value(), {}, "--entry"});
    } else if (name == "--only" || name == "--disable") {
      (name == "--only" ? only_ : disabled_).push_back(value());
    } else if (word.starts_with("-")) {
      throw Failure("unknown option '" + word.str() +
                    "' (the compiler's flags go after --). See 'perdure lint --help'");
    } else {
      options_.files.push_back(word.str());
    }
  }

  const std::string& take() { return std::exchange(words_, words_.subspan(1)).front(); }

  std::span<const std::string> words_;
  Options options_;
  std::optional<std::string> config_;
  std::vector<std::string> only_;
  std::vector<std::string> disabled_;
};

}  // namespace

Options parse_options(std::span<const std::string> words) { return Parser(words).parse(); }

std::string help_text() {
  std::string text = R"(Find crash-consistency bugs in C and C++ source
Usage: perdure lint [OPTIONS] FILE... [-- FLAGS]
       perdure lint [OPTIONS] -p DIR [FILE...] [-- FLAGS]

Options:
)";
  const auto add_row = [&](const std::string& term, std::string_view meaning) {
    text.append("  ").append(term).append(18 - term.size(), ' ').append(meaning) += '\n';
  };
  for (const auto& [name, placeholder, help] : lint_options)
    add_row(std::string(name) + ' ' + std::string(placeholder), help);
  add_row("-- FLAGS", "For the compiler, such as -I and -D");
  text += "\nRules:\n";
  for (const RuleInfo& rule : all_rules) add_row(std::string(rule.name), rule.summary);
  return text +
         "\nThe comment NOLINT(perdure-RULE) on a line suppresses its finding.\n"
         "Exit status: 0 no finding, 1 findings, 2 an error, such as code that does not compile.\n";
}

std::string read_file(const std::string& path, std::uint64_t most_mib) {
  llvm::sys::fs::file_status status;
  if (const std::error_code error = llvm::sys::fs::status(path, status))
    throw Failure("cannot read " + path + ": " + error.message());
  if (!llvm::sys::fs::is_regular_file(status)) throw Failure(path + " is not a file");
  if (status.getSize() > most_mib << 20)
    throw Failure(path + " is larger than " + std::to_string(most_mib) + " MiB");
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) throw Failure("cannot read " + path + ": " + buffer.getError().message());
  llvm::StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xef\xbb\xbf");
  return text.str();
}

}  // namespace perdure::lint
