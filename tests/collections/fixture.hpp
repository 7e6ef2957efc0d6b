#pragma once

#include <gmock/gmock.h>
#include <perdure/heap.hpp>

#include <filesystem>
#include <string>

#include "crashtest/scratch.hpp"
#include "support/errors.hpp"

namespace perdure::testing {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// A heap that must be sound whenever it is opened again.
class InAHeap : public ::testing::Test {
 protected:
  void reopen(const std::string& options = "") {
    heap_.close();
    EXPECT_THAT(Heap::verify(path_).problems, IsEmpty());
    heap_ = Heap::open(path_, options);
  }

  crashtest::Scratch scratch_;
  std::filesystem::path path_ = scratch_ / "heap";
  Heap heap_ = Heap::open(path_, "max_size=64MiB");
};

}  // namespace perdure::testing
