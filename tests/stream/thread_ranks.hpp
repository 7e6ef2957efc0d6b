#pragma once

#include <perdure/group.h>

#include <functional>

namespace perdure::testing {

/// Runs `body` on a thread for each rank, with a group that joins them. Each call of `join` is collective.
/// An exception that leaves `body` fails the test.
void on_ranks(int size, const std::function<void(int rank, const std::function<pd_group()>& join)>& body);

}  // namespace perdure::testing
