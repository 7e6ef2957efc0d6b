#include <array>

#include "cli/commands.hpp"
#include "cli/stream/commands.hpp"

namespace perdure::cli {
namespace {

constexpr std::array stream_commands = {&stream_ls_command,     &stream_get_command,   &stream_gc_command,
                                        &stream_verify_command, &stream_serve_command, &stream_plan_command};

}  // namespace

const CommandEntry stream_command = {.name = "stream",
                                     .summary = "Read, serve and look after stores of versioned arrays",
                                     .subcommands = stream_commands};

}  // namespace perdure::cli
