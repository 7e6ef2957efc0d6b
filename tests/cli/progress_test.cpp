#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

/// A pseudo-terminal to which a program's standard error can be sent.
class Terminal {
 public:
  Terminal() : screen_([] { return ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC); }) {
    EXPECT_EQ(::unlockpt(screen_.get()), 0);
    device_ = Descriptor([&] { return ::open(path().c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC); });
  }

  [[nodiscard]] std::string path() const { return ::ptsname(screen_.get()); }

  /// All that has been written so far. A mark of our own tells when it has all come through.
  std::string shown() {
    EXPECT_EQ(::write(device_.get(), "$", 1), 1);
    for (char byte = 0; ::read(screen_.get(), &byte, 1) == 1 && byte != '$';) shown_.push_back(byte);
    return shown_;
  }

 private:
  Descriptor screen_;
  Descriptor device_;
  std::string shown_;
};

using ProgressDisplay = CommandTest;

TEST_F(ProgressDisplay, LongWorkShowsOnlyOnATerminalThatCanRedrawAndIsWiped) {
  Terminal terminal;
  Terminal dumb;
  Process redirected(shell_command("TERM=xterm exec perdure load a"));
  Process on_dumb(shell_command("TERM=dumb exec perdure load b 2>" + dumb.path()));
  Process on_terminal(shell_command("TERM=xterm exec perdure load c 2>" + terminal.path()));
  while (std::ranges::count(terminal.shown(), '\r') < 3) {
    for (Process* load : {&redirected, &on_dumb, &on_terminal}) load->send("k\tv\n");
    ::poll(nullptr, 0, 20);
  }

  EXPECT_THAT(on_terminal.wait(), prints(StartsWith("Loaded ")));
  EXPECT_THAT(terminal.shown(), StartsWith("\r\x1b[KChecking records "));
  EXPECT_THAT(terminal.shown(), EndsWith("Writing to disk ...\r\x1b[K"));
  EXPECT_THAT(redirected.wait(), prints(StartsWith("Loaded ")));
  EXPECT_THAT(on_dumb.wait(), succeeds());
  EXPECT_EQ(dumb.shown(), "");
}

}  // namespace
}  // namespace perdure::testing
