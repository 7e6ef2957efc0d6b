#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "server/counters.hpp"
#include "server/settings.hpp"
#include "server/store.hpp"

namespace perdure::server {

struct CpuTimes {
  std::chrono::microseconds user{};
  std::chrono::microseconds system{};
};

/// What the protocols need of the server around them. Any thread may call it.
class Host {
 public:
  [[nodiscard]] virtual const Settings& settings() const = 0;
  [[nodiscard]] virtual std::string_view version() const = 0;
  [[nodiscard]] virtual std::chrono::seconds uptime() const = 0;
  [[nodiscard]] virtual CpuTimes cpu_times() const = 0;

  /// The sum over all threads, since the start or the last reset.
  [[nodiscard]] virtual std::uint64_t total(Counter counter) const = 0;
  virtual void reset_totals() = 0;

  [[nodiscard]] virtual std::uint64_t connection_count() const = 0;
  /// The lines of `stats conns`.
  virtual void report_connections(StatSink sink) const = 0;

  [[nodiscard]] virtual unsigned verbosity() const = 0;
  virtual void set_verbosity(unsigned level) = 0;

  /// Starts a clean stop, as SIGTERM does.
  virtual void request_stop() = 0;

 protected:
  ~Host() = default;
};

}  // namespace perdure::server
