#pragma once

#include <utility>

#include "server/host.hpp"

namespace perdure::server::replicated {

/// A host with settings and no process. It has the same answers everywhere, and notes that it was asked.
class StandInHost final : public Host {
 public:
  explicit StandInHost(Settings settings) : settings_(std::move(settings)) {}

  /// Whether anything but the settings was used since the last call.
  bool take_was_asked() { return std::exchange(was_asked_, false); }

  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] std::string_view version() const override { return nothing<std::string_view>(); }
  [[nodiscard]] std::chrono::seconds uptime() const override { return nothing<std::chrono::seconds>(); }
  [[nodiscard]] CpuTimes cpu_times() const override { return nothing<CpuTimes>(); }
  [[nodiscard]] std::uint64_t total(Counter /*counter*/) const override { return nothing<std::uint64_t>(); }
  void reset_totals() override { was_asked_ = true; }
  [[nodiscard]] std::uint64_t connection_count() const override { return nothing<std::uint64_t>(); }
  void report_connections(StatSink /*sink*/) const override { was_asked_ = true; }
  [[nodiscard]] unsigned verbosity() const override { return nothing<unsigned>(); }
  void set_verbosity(unsigned /*level*/) override { was_asked_ = true; }
  void request_stop() override { was_asked_ = true; }

 private:
  template <class T>
  [[nodiscard]] T nothing() const {
    was_asked_ = true;
    return T{};
  }

  Settings settings_;
  mutable bool was_asked_ = false;
};

}  // namespace perdure::server::replicated
