#pragma once

#include <perdure/store.hpp>

#include <map>
#include <mutex>

struct pd_store {
  perdure::Store store;
  std::mutex mutex{};
  perdure::Attributes next_attributes{};
  std::multimap<const void*, perdure::ArrayView> views{};
};
