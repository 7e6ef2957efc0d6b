#include "replica/machine/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace perdure::replica {
namespace {

/// Each request is asked about against all of its wave, so the questions grow with the square of this.
constexpr std::size_t max_predicate_wave = 32;

bool commute(const Service& service, const Operation& earlier, const Operation& later) {
  if (!earlier.is_update() && !later.is_update()) return true;
  try {
    return service.commutes(earlier.request.bytes, later.request.bytes);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void Schedule::plan(const Service& service, std::span<const Operation> operations) {
  wave_of_.resize(operations.size());
  switch (service.commuting()) {
    case Commuting::by_keys:
      plan_by_keys(service, operations);
      break;
    case Commuting::by_predicate:
      plan_by_predicate(service, operations);
      break;
    case Commuting::never:
      std::iota(wave_of_.begin(), wave_of_.end(), 0U);
  }
  wave_ends_.assign(operations.empty() ? 0 : std::ranges::max(wave_of_) + 1, 0);
  for (const std::uint32_t wave : wave_of_) ++wave_ends_[wave];
  // These are the waves' starts, until each has been filled.
  std::exclusive_scan(wave_ends_.begin(), wave_ends_.end(), wave_ends_.begin(), 0U);
  order_.resize(operations.size());
  for (std::uint32_t place = 0; place < operations.size(); ++place)
    order_[wave_ends_[wave_of_[place]]++] = place;
}

std::span<std::uint32_t> Schedule::wave(std::size_t number) {
  return std::span(order_).first(wave_ends_[number]).subspan(number == 0 ? 0 : wave_ends_[number - 1]);
}

void Schedule::plan_by_keys(const Service& service, std::span<const Operation> operations) {
  keys_.clear();
  std::uint32_t first_open_wave = 0;
  std::uint32_t wave_count = 0;
  for (std::size_t place = 0; place < operations.size(); ++place) {
    const Operation& operation = operations[place];
    footprint_.clear();
    try {
      service.footprint(operation.request.bytes, footprint_);
    } catch (const std::exception&) {
      footprint_.everything();
    }
    std::uint32_t wave = footprint_.is_everything() ? wave_count : first_open_wave;
    for (const Footprint::Touch& touch : footprint_.touches()) {
      const KeyUse& use = keys_[touch.key_hash];
      wave = std::max(wave, touch.is_change ? use.after_touch : use.after_change);
    }
    for (const Footprint::Touch& touch : footprint_.touches()) {
      KeyUse& use = keys_[touch.key_hash];
      use.after_touch = std::max(use.after_touch, wave + 1);
      if (touch.is_change) use.after_change = wave + 1;
    }
    if (footprint_.is_everything()) first_open_wave = wave + 1;
    wave_count = std::max(wave_count, wave + 1);
    wave_of_[place] = wave;
  }
}

void Schedule::plan_by_predicate(const Service& service, std::span<const Operation> operations) {
  std::uint32_t wave = 0;
  std::size_t wave_start = 0;
  for (std::size_t place = 0; place < operations.size(); ++place) {
    const std::span<const Operation> fellows = operations.first(place).subspan(wave_start);
    const auto commutes = [&](const Operation& earlier) {
      return commute(service, earlier, operations[place]);
    };
    if (fellows.size() == max_predicate_wave || !std::ranges::all_of(fellows, commutes)) {
      ++wave;
      wave_start = place;
    }
    wave_of_[place] = wave;
  }
}

}  // namespace perdure::replica
