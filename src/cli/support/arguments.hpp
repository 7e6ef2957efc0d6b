#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::cli {

struct Argument {
  enum class Kind { positional, option, flag };

  Kind kind = Kind::option;
  /// `HEAP` for a positional argument, else `--name`, or `-n,--name`.
  std::string name;
  /// What the help calls an option's value.
  std::string placeholder;
  std::string help;
  /// Called with the value if the argument is given. Throws `Error` if it is bad.
  std::function<void(const std::string&)> store;
  bool required = false;
  /// Whether an option may be given several times. `store` then gets each value.
  bool repeats = false;

  /// The parts of `name`: the short one first, if there are two.
  [[nodiscard]] std::vector<std::string_view> names() const;
};

/// A command's arguments as plain data, so that only one file has to compile the parser.
///
/// An option's variable keeps its value, which is the default, unless the option is given. A returned
/// reference lasts until the next declaration: `arguments.option(...).required = true`.
class Arguments {
 public:
  void positional(std::string_view name, std::string& into, std::string_view help);
  /// One that may be left out.
  void positional(std::string_view name, std::optional<std::string>& into, std::string_view help);

  Argument& option(std::string_view name, std::string_view placeholder, std::string& into,
                   std::string_view help);
  Argument& option(std::string_view name, std::string_view placeholder, std::optional<std::string>& into,
                   std::string_view help);
  Argument& option(std::string_view name, std::string_view placeholder, std::uint64_t& into,
                   std::string_view help);
  Argument& option(std::string_view name, std::string_view placeholder, std::optional<std::uint64_t>& into,
                   std::string_view help);

  /// One that may be given several times.
  void option(std::string_view name, std::string_view placeholder, std::vector<std::string>& into,
              std::string_view help);

  // For a value that `store` parses. This positional argument is not required.
  Argument& positional(std::string_view name, std::function<void(const std::string&)> store,
                       std::string_view help);
  Argument& option(std::string_view name, std::string_view placeholder,
                   std::function<void(const std::string&)> store, std::string_view help);

  void flag(std::string_view name, bool& into, std::string_view help);

  struct OtherCommand {
    std::vector<std::string>* words = nullptr;
    std::string help;
  };
  /// Another program's command line, which must follow `--`.
  void command(std::vector<std::string>& into, std::string_view help) {
    other_command_ = {&into, std::string(help)};
  }
  [[nodiscard]] const OtherCommand& other_command() const { return other_command_; }

  /// The command gets its words unparsed, `--help` too. What else it declares is only listed.
  void verbatim(std::vector<std::string>& into) { verbatim_ = &into; }

  [[nodiscard]] const std::vector<Argument>& all() const { return all_; }
  /// Null unless the command wants its words unparsed.
  [[nodiscard]] std::vector<std::string>* verbatim() const { return verbatim_; }

 private:
  Argument& add(Argument::Kind kind, std::string_view name, std::string_view placeholder,
                std::string_view help, std::function<void(const std::string&)> store);

  std::vector<Argument> all_;
  OtherCommand other_command_;
  std::vector<std::string>* verbatim_ = nullptr;
};

}  // namespace perdure::cli
