#pragma once

// What a process does for itself before it serves. Failures throw `Error`.

#include <cstdint>
#include <string>
#include <string_view>

namespace perdure::cli {

/// Raises the limit on open files to `count`, or as far as it may. Returns the limit.
std::uint64_t allow_open_files(std::uint64_t count);

/// Gives up root for this user and their groups. Does nothing for a process that is not root.
void become_user(const std::string& name);

/// As `print_message`, but drops the line if whoever reads the log has stopped. From any thread.
void log_without_waiting(std::string_view line);

/// A closed terminal or log pipe then no longer ends the process.
void ignore_hangups();

/// Keeps SIGTERM and SIGINT for `wait_for_ending`. Call it before any thread starts.
void hold_endings();
void wait_for_ending();
/// Ends that wait, from any thread.
void request_ending();

}  // namespace perdure::cli
