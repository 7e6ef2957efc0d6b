#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/perdure.hpp>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class ContainerRoots : public CommandTest {
 protected:
  void store_containers() const {
    Heap heap = Heap::open(heap_path_);
    heap.root<Vector<String>>("default") = {"one", "two"};
    heap.root<Queue<int>>("idle");
    heap.root<PriorityQueue<int>>("votes").push(1, 1);
    heap.root<Graph>("follows").add_edge(1, 2);
  }
};

TEST_F(ContainerRoots, InfoCountsWhatTheyHoldAlsoInABackup) {
  store_containers();
  EXPECT_THAT(shell("perdure compact h && perdure backup h copy && perdure verify copy"), succeeds());
  EXPECT_THAT(perdure({"info", "copy"}),
              prints(AllOf(HasSubstr("perdure::Vector<perdure::String>, version 0, marked, 2 elements\n"),
                           HasSubstr("perdure::Queue<int>, version 0, marked, 0 elements\n"),
                           HasSubstr("marked, 1 key\n"), HasSubstr("marked, 2 vertices, 1 edge\n"),
                           HasSubstr("(relocatable)"))));
  EXPECT_THAT(perdure({"info", "h", "--json"}),
              prints(AllOf(HasSubstr("\"vertices\": 2,"), HasSubstr("\"edges\": 1\n"))));
}

TEST_F(ContainerRoots, CommandsForMapsRefuseThemByType) {
  store_containers();
  for (const std::string command : {"put h key value", "get h key", "dump h"}) {
    const ProcessResult result = shell("perdure " + command);
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_THAT(result.err, HasSubstr("perdure::Vector<perdure::String>")) << command;
  }
}

}  // namespace
}  // namespace perdure::testing
