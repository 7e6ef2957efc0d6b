#include <algorithm>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::AllOf;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

using CommandLine = CommandTest;

TEST_F(CommandLine, PrintsTheVersion) {
  EXPECT_THAT(perdure({"--version"}), prints(std::string("perdure ") + perdure_version + "\n"));
}

TEST_F(CommandLine, HelpListsAndDescribesEveryCommand) {
  const ProcessResult overview = perdure({"--help"});
  for (const std::string name :
       {"put", "get", "del", "scan", "load", "dump", "info", "verify", "backup", "compact"}) {
    EXPECT_THAT(overview, prints(HasSubstr("\n  " + name + " ")));
    const ProcessResult help = perdure({name, "--help"});
    EXPECT_THAT(help, prints(AllOf(HasSubstr("perdure " + name), HasSubstr("HEAP"), HasSubstr("--options"))));
    EXPECT_EQ(perdure({"help", name}), help);
  }
}

TEST_F(CommandLine, MistakesAreNamedAndCreateNothing) {
  EXPECT_THAT(perdure({}), is_refused("no command given"));
  EXPECT_THAT(perdure({"fetch", "h"}), is_refused("unknown command 'fetch'"));
  EXPECT_THAT(perdure({"--map", "m", "get", "h", "k"}), is_refused("options come after the command"));
  EXPECT_THAT(perdure({"get", "h"}), is_refused("KEY"));
  EXPECT_THAT(perdure({"put", "h", "k"}), is_refused("VALUE"));
  EXPECT_THAT(perdure({"put", "h", "k", "two", "words"}), is_refused("words"));
  EXPECT_THAT(perdure({"put", "h", "-k", "v"}), is_refused("unknown option '-k' (put -- before"));
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--map"}), is_refused("--map"));
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--map", ""}), is_refused("1 to 255 bytes"));
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--map", std::string(256, 'm')}), is_refused("1 to 255 bytes"));
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--options", "colour=red"}),
              is_refused("unknown option 'colour'"));
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

TEST_F(CommandLine, NumbersAreWholeAndDecimal) {
  store(numbered_records(20));
  for (const std::string bad : {"-1", "ten", "1.5", "", "0x10", "18446744073709551616"}) {
    EXPECT_THAT(perdure({"scan", "h", "--limit", bad}), is_refused("--limit takes a whole number"));
  }
  EXPECT_EQ(std::ranges::count(perdure({"scan", "h", "--limit", "010"}).out, '\n'), 10);
}

TEST_F(CommandLine, DataIsNeverTakenForSyntax) {
  Records expected;
  for (const std::string text :
       {"", "get", "++", "%%", "{}", "[a,b]", "[]", "a=b", "\"q\"", "-", "-5", " "}) {
    EXPECT_THAT(perdure({"put", "h", text, text}), prints("")) << text;
    expected[text] = text;
  }
  for (const std::string text : {"-k", "--help", "--map=", "--"}) {
    EXPECT_THAT(perdure({"put", "h", "--", text, text}), prints("")) << text;
    expected[text] = text;
  }
  EXPECT_EQ(stored(), expected);
}

TEST_F(CommandLine, AnOptionLeftEmptyDoesNotTakeTheNextWord) {
  store({{"a", "1"}, {"b", "2"}});
  EXPECT_THAT(perdure({"scan", "--prefix=", "--reverse", "h"}), prints("b\t2\na\t1\n"));
}

TEST_F(CommandLine, MessagesHoldNoControlBytes) {
  EXPECT_THAT(perdure({"info", "\x1b[2J"}), is_refused("\\x1b[2J: no such heap"));
}

TEST_F(CommandLine, AFailedWriteToStandardOutputIsAnError) {
  store({{"k", "v"}});
  for (const std::string command : {"get h k", "scan h", "dump h", "info h --json", "verify h", "--help"}) {
    EXPECT_THAT(shell("perdure " + command + " >/dev/full"), is_refused("cannot write to standard output"));
  }
  EXPECT_THAT(shell("perdure dump h >&-"), is_refused("cannot write to standard output"));
}

TEST_F(CommandLine, AFileSizeLimitIsAnErrorAndNotASignal) {
  store(numbered_records(1000));
  EXPECT_THAT(shell("ulimit -f 1; perdure dump h >out"), is_refused("File too large"));
}

TEST_F(CommandLine, AClosedPipeIsQuiet) {
  store(numbered_records(2000, 1000));
  const std::string pipeline = "{ perdure dump h; echo $? >&2; } | head -c 4";
  EXPECT_THAT(shell(pipeline), FieldsAre(0, "key0", "141\n"));
  EXPECT_THAT(shell("trap '' PIPE; " + pipeline), FieldsAre(0, "key0", "141\n"));
}

}  // namespace
}  // namespace perdure::testing
