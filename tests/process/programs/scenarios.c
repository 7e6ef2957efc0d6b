// Usage: process_scenarios NAME [ARGUMENT...]

#include "scenarios.h"

#include <string.h>
#include <unistd.h>

#define SCENARIO(name) {#name, name}

static const struct {
  const char* name;
  void (*run)(void);
} scenarios[] = {
    SCENARIO(two_gates),     SCENARIO(obstacle),        SCENARIO(late_input),
    SCENARIO(catch_signals), SCENARIO(churn),           SCENARIO(own_group),
    SCENARIO(surroundings),  SCENARIO(open_files),      SCENARIO(pipes),
    SCENARIO(lines),         SCENARIO(protections),     SCENARIO(program_break),
    SCENARIO(growing_stack), SCENARIO(repeated_frames), SCENARIO(file_pages),
    SCENARIO(reservation),   SCENARIO(sparse_stack),    SCENARIO(random_memory),
    SCENARIO(paced_memory),  SCENARIO(registers),       SCENARIO(restartable_sequences),
    SCENARIO(handlers),      SCENARIO(pending_signals), SCENARIO(timers),
    SCENARIO(clocks),        SCENARIO(threads),         SCENARIO(new_ids),
    SCENARIO(waits),         SCENARIO(early_main_exit),
};

char** arguments;

int main(int count, char** words) {
  CHECK(count >= 2);
  arguments = words + 2;
  for (size_t at = 0; at < sizeof scenarios / sizeof scenarios[0]; ++at) {
    if (strcmp(scenarios[at].name, words[1]) != 0) continue;
    scenarios[at].run();
    say(STDERR_FILENO, "passed\n");
    return 0;
  }
  say(STDERR_FILENO, "there is no scenario %s\n", words[1]);
  return 1;
}
