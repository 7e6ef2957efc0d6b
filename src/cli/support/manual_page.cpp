#include "cli/support/manual_page.hpp"

#include "base/format.hpp"

namespace perdure::cli {
namespace {

constexpr std::string_view manual_opening = R"(.nh
.ad l
.SH NAME
perdure \- memory that outlives crashes
.SH SYNOPSIS
.B perdure
.I COMMAND
.RI [ OPTIONS ]
.I ARGUMENTS
.br
.B perdure
.RI [ COMMAND ]
.B \-\-help
.br
.B perdure \-\-version
.SH DESCRIPTION
A heap is a directory that holds a program's data structures, and keeps them through a crash or a power cut.
.B perdure
reads, writes, serves and looks after heaps, and starts the toolkit's other tools.
.PP
Options come after the command. Put
.B \-\-
before an argument that starts with a dash.
Results go to standard output, and messages to standard error.
.SH COMMANDS
)";

constexpr std::string_view manual_closing = R"(.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
A negative answer: no such key, damage, findings.
.TP
.B 2
An error.
.PP
A command that runs another program may pass on that program's status.
.SH EXAMPLES
.EX
perdure put app.heap colour blue
perdure get app.heap colour
perdure dump app.heap | perdure load copy.heap
.EE
.SH SEE ALSO
.B perdure\-cc
and
.B perdure\-c++
take the options of
.BR clang (1),
and make a program declare its own writes to a heap.
The headers
.I <perdure/perdure.hpp>
and
.I <perdure/perdure.h>
describe the library.
)";

/// Keeps roff from taking any of `text` for a request, or from setting it in other characters.
std::string as_roff(std::string_view text) {
  std::string roff = "\\&";
  for (const char character : text) {
    switch (character) {
      case '\\':
        roff += "\\e";
        break;
      case '-':
        roff += "\\-";
        break;
      case '\'':
        roff += "\\(aq";
        break;
      case '"':
        roff += "\\(dq";
        break;
      case '`':
        roff += "\\(ga";
        break;
      case '\n':
        roff += "\n\\&";
        break;
      default:
        roff += character;
    }
  }
  return roff;
}

/// The argument with the given `names`, and its value if it takes one.
std::string roff_term(const Argument& argument, std::string_view names) {
  if (argument.kind == Argument::Kind::positional) return format_text("\\fI{}\\fR", as_roff(names));
  std::string term = format_text("\\fB{}\\fR", as_roff(names));
  if (argument.kind == Argument::Kind::flag) return term;
  return format_text("{} \\fI{}\\fR", term, as_roff(argument.placeholder));
}

std::string roff_arguments(const Arguments& arguments, std::string_view path) {
  std::string usage = format_text("\\fB{}\\fR [\\fIOPTIONS\\fR]", as_roff(path));
  std::string list;
  for (const Argument& argument : arguments.all()) {
    const std::string term = roff_term(argument, argument.names().back());
    if (argument.required) {
      usage += " " + term;
    } else if (argument.kind == Argument::Kind::positional) {
      usage += " [" + term + "]";
    }
    std::string names;
    for (const std::string_view name : argument.names()) add_to_list(names, name);
    list += format_text(".TP\n{}\n{}\n", roff_term(argument, names), as_roff(argument.help));
  }
  if (arguments.other_command().words != nullptr) {
    constexpr std::string_view term = R"(\fB\-\-\fR \fICMD ARGS\fR...)";
    usage.append(" ").append(term);
    list += format_text(".TP\n{}\n{}\n", term, as_roff(arguments.other_command().help));
  }
  if (arguments.verbatim() != nullptr) {
    usage += " \\fIARGUMENTS\\fR";
    list += format_text(".PP\n\\fB{} \\-\\-help\\fR says more.\n", as_roff(path));
  }
  return format_text(".PP\n{}\n{}", usage, list);
}

std::string roff_commands(const CommandEntry& group, std::string_view group_path) {
  std::string roff;
  for (const CommandEntry* entry : group.subcommands) {
    const std::string path = format_text("{} {}", group_path, entry->name);
    roff += format_text(".SS \"{}\"\n{}.\n", as_roff(path), as_roff(entry->summary));
    if (entry->make != nullptr) {
      const std::unique_ptr<Command> command = entry->make();
      Arguments arguments;
      command->declare(arguments);
      roff += roff_arguments(arguments, path);
    }
    roff += roff_commands(*entry, path);
  }
  return roff;
}

}  // namespace

std::string manual_page(const CommandEntry& program, std::string_view version) {
  // It has no date, so that two builds give the same page.
  return format_text(".TH PERDURE 1 \"\" \"Perdure {}\" \"User Commands\"\n{}{}{}", version, manual_opening,
                     roff_commands(program, program.name), manual_closing);
}

}  // namespace perdure::cli
