#pragma once

#include "cli/command.hpp"

namespace perdure::cli {

// The subcommands of `perdure stream`. Each is defined in the file of its name.
extern const CommandEntry stream_ls_command, stream_get_command, stream_gc_command, stream_verify_command,
    stream_serve_command, stream_plan_command;

}  // namespace perdure::cli
