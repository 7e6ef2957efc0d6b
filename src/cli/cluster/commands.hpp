#pragma once

#include "cli/command.hpp"

namespace perdure::cli {

// The subcommands of `perdure cluster`. Each is defined in the file of its name.
extern const CommandEntry cluster_member_command, cluster_status_command, cluster_add_command,
    cluster_remove_command, cluster_transfer_command, cluster_compare_command, cluster_put_command,
    cluster_get_command, cluster_del_command;

}  // namespace perdure::cli
