#include <unistd.h>
#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

using Opening = CommandTest;

// NOLINTBEGIN(bugprone-throwing-static-initialization): a failure here ends the tests either way
const std::vector<std::string> readers = {"get h k", "scan h",   "dump h",
                                          "info h",  "verify h", "backup h copy"};
const std::vector<std::string> writers = {"put h k new", "del h k", "load h", "compact h"};
// NOLINTEND(bugprone-throwing-static-initialization)

TEST_F(Opening, OnlyPutAndLoadCreateAHeap) {
  for (const std::string& command : readers)
    EXPECT_THAT(shell("perdure " + command), is_refused("no such heap"));
  EXPECT_THAT(perdure({"del", "h", "k"}), is_refused("no such heap"));
  EXPECT_THAT(perdure({"compact", "h"}), is_refused("no such heap"));
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--options", "create=off"}), is_refused("no such heap"));
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

TEST_F(Opening, ReadersChangeNoFile) {
  store({{"k", "v"}});
  const Records before = files_of("h");
  for (const std::string& command : readers) {
    EXPECT_THAT(shell("perdure " + command + " --options readonly=off"), succeeds()) << command;
  }
  EXPECT_TRUE(files_of("h") == before);
}

TEST_F(Opening, ReadersSeeTheDurableStateOfARunningWriter) {
  Heap heap = Heap::open(heap_path_, "epoch=manual");
  Map& map = heap.root<Map>("default");
  map.put("k", "durable");
  heap.sync();
  map.put("k", "not yet");

  for (const std::string& command : readers) EXPECT_THAT(shell("perdure " + command), succeeds()) << command;
  EXPECT_THAT(perdure({"get", "h", "k"}), prints("durable\n"));
  EXPECT_THAT(perdure({"dump", "copy"}), prints("k\tdurable\n"));
  EXPECT_THAT(perdure({"info", "h"}), prints(HasSubstr("a writer has it open")));
}

TEST_F(Opening, WritersNameTheProcessThatHoldsTheHeap) {
  store({{"k", "v"}});
  const Heap holder = Heap::open(heap_path_);
  for (const std::string& command : writers) {
    EXPECT_THAT(shell("perdure " + command + " --options lock_wait=0"),
                is_refused(std::to_string(::getpid())));
  }
}

TEST_F(Opening, WritersRespectReadonly) {
  store({{"k", "v"}});
  for (const std::string& command : writers) {
    EXPECT_THAT(shell("perdure " + command + " --options readonly"), is_refused("readonly")) << command;
  }
  EXPECT_EQ(stored(), (Records{{"k", "v"}}));
}

TEST_F(Opening, ADirectoryThatIsNoHeapIsLeftAlone) {
  std::filesystem::create_directory(heap_path_);
  write_file("h/notes.txt", "mine");
  for (const auto& commands : {readers, writers}) {
    for (const std::string& command : commands) {
      EXPECT_THAT(shell("perdure " + command), is_refused("not a heap")) << command;
    }
  }
  EXPECT_EQ(files_of("h"), (Records{{"notes.txt", "mine"}}));
}

}  // namespace
}  // namespace perdure::testing
