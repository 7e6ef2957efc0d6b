#pragma once

#include <perdure/replica/service.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "replica/machine/entry.hpp"

namespace perdure::replica {

/// One request that is to be run.
struct Operation {
  Request request;
  /// Of a read.
  Outlet* outlet = nullptr;
  Outcome outcome = Outcome::done;
  std::string reply;

  [[nodiscard]] bool is_update() const { return request.number != 0; }
};

/// Sorts requests into waves. All within a wave commute, and two that do not keep their order.
class Schedule {
 public:
  void plan(const Service& service, std::span<const Operation> operations);

  [[nodiscard]] std::size_t wave_count() const { return wave_ends_.size(); }
  /// Places in `operations`.
  [[nodiscard]] std::span<std::uint32_t> wave(std::size_t number);

 private:
  /// The waves after the last that changed a key, and after the last that touched it.
  struct KeyUse {
    std::uint32_t after_change = 0;
    std::uint32_t after_touch = 0;
  };

  void plan_by_keys(const Service& service, std::span<const Operation> operations);
  void plan_by_predicate(const Service& service, std::span<const Operation> operations);

  std::vector<std::uint32_t> wave_of_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> wave_ends_;
  std::unordered_map<std::uint64_t, KeyUse> keys_;
  Footprint footprint_;
};

}  // namespace perdure::replica
