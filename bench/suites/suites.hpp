#pragma once

#include <array>

#include "harness/report.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

// Each adds its tables and targets to the report, and leaves no file behind.
void run_ycsb(const Settings& settings, Report& report);
void run_sync(const Settings& settings, Report& report);
void run_pause(const Settings& settings, Report& report);
void run_recovery(const Settings& settings, Report& report);
void run_footprint(const Settings& settings, Report& report);
void run_watched(const Settings& settings, Report& report);
void run_amplification(const Settings& settings, Report& report);
void run_idle(const Settings& settings, Report& report);
void run_scale(const Settings& settings, Report& report);

struct Suite {
  const char* name;
  void (*run)(const Settings&, Report&);
};

inline constexpr std::array all_suites{
    Suite{"ycsb", run_ycsb},
    Suite{"sync", run_sync},
    Suite{"pause", run_pause},
    Suite{"recovery", run_recovery},
    Suite{"footprint", run_footprint},
    Suite{"watched", run_watched},
    Suite{"amplification", run_amplification},
    Suite{"idle", run_idle},
    Suite{"scale", run_scale},
};

}  // namespace perdure::bench
