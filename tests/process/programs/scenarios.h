#pragma once

// Each checks itself, and ends the program if something is wrong.

#include "gates.h"

/// What follows the scenario's name on the command line.
extern char** arguments;

// conduct.c
void two_gates(void);
void obstacle(void);
void late_input(void);
void catch_signals(void);
void churn(void);
void own_group(void);

// files.c
void surroundings(void);
void open_files(void);
void pipes(void);
void lines(void);

// memory.c
void protections(void);
void program_break(void);
void growing_stack(void);
void repeated_frames(void);
void file_pages(void);
void reservation(void);
void sparse_stack(void);

// memory_model.c
void random_memory(void);
void paced_memory(void);

// registers.c
void registers(void);
void restartable_sequences(void);

// signals.c
void handlers(void);
void pending_signals(void);
void timers(void);
void clocks(void);

// threads.c
void threads(void);
void new_ids(void);
void waits(void);
void early_main_exit(void);
