// The command around the rules: its inputs, its config file, and its reports.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "crashtest/scratch.hpp"
#include "lint/twins.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* unfenced = R"(#include <libpmem.h>
void set(long* word) {
  *word = 1;
  pmem_flush(word, 8);
}
)";

constexpr const char* foreign_code = R"(
void start(void* at, unsigned long size);
void barrier(void);
struct slot { long value; char gap[56]; long state; long hits; };
void put(struct slot* slot) {
  slot->hits++;
  slot->value = 1;
  start(&slot->value, 8);
  slot->state = 1;
  start(&slot->state, 8);
  barrier();
}
)";

class LintCommand : public ::testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((directory_ / name).parent_path());
    crashtest::write_text(directory_ / name, text);
  }

  [[nodiscard]] ProcessResult lint(Words arguments) const {
    arguments.insert(arguments.begin(), {BUILD_DIR "/perdure", "lint"});
    return run_process(arguments, {.directory = directory_.path()});
  }

  void expect_refusal(const Words& arguments, const std::string& cause) const {
    const ProcessResult result = lint(arguments);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(cause));
  }

  TempDir directory_;
};

TEST_F(LintCommand, ReportsAsClangDoes) {
  write("a.c", unfenced);
  EXPECT_EQ(
      lint({"a.c"}),
      (ProcessResult{
          1,
          R"(a.c:3:9: warning: the write to the memory at 'word' is flushed, but not fenced [perdure-unpersisted]
    3 |   *word = 1;
      |         ^
a.c:4:3: note: its write-back starts here, but no fence completes it
    4 |   pmem_flush(word, 8);
      |   ^
a.c:5:1: note: 'set' ends here
    5 | }
      | ^
)",
          ""}));
}

TEST_F(LintCommand, NamesTheUsersLineAndNotAMacrosOrAWrappers) {
  write("helpers.h",
        "#include <libpmem.h>\n#define SET(place) (place) = 1\nstatic inline void save(void* at) { "
        "pmem_persist(at, 8); }\n");
  write("a.c",
        "#include \"helpers.h\"\nvoid f(long* words) {\n  SET(words[0]);\n  save(words);\n  save(words);\n  "
        "SET(words[99]);\n}\n");
  const json findings = json::parse(lint({"--json", "a.c"}).out).at("findings");
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].at("rule"), "double-flush");
  EXPECT_EQ(findings[0].at("line"), 5);
  EXPECT_EQ(findings[0].at("notes")[0].at("line"), 4);
  EXPECT_EQ(findings[1].at("file"), "a.c");
  EXPECT_EQ(findings[1].at("line"), 6);
}

TEST_F(LintCommand, WritesSarif) {
  write("a b.c", unfenced);
  const ProcessResult result = lint({"--sarif", "a b.c"});
  EXPECT_EQ(result.status, 1);
  const json log = json::parse(result.out);
  EXPECT_EQ(log.at("version"), "2.1.0");
  const json& run = log.at("runs").at(0);
  const json& finding = run.at("results").at(0);
  EXPECT_EQ(finding.at("ruleId"), "perdure-unpersisted");
  EXPECT_EQ(run.at("tool").at("driver").at("rules").at(finding.at("ruleIndex").get<std::size_t>()).at("id"),
            "perdure-unpersisted");
  EXPECT_EQ(finding.at("locations").at(0).at("physicalLocation"),
            json::parse(
                R"({"artifactLocation": {"uri": "a%20b.c"}, "region": {"startLine": 3, "startColumn": 9}})"));
  EXPECT_EQ(finding.at("relatedLocations").size(), 2U);
}

TEST_F(LintCommand, ShowsNoControlCharacters) {
  write("a\x1b[2J.c",
        "#include <libpmem.h>\nvoid set(long* word) { *word = 1; pmem_flush(word, 8); } // \x1b[2J \xff\n");
  const ProcessResult result = lint({"a\x1b[2J.c"});
  EXPECT_THAT(result.out, StartsWith("a?[2J.c:2:"));
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
}

TEST_F(LintCommand, EachRuleHasItsSwitch) {
  write("a.c", unfenced);
  EXPECT_EQ(lint({"a.c", "--disable", "pair,unpersisted"}), (ProcessResult{0, "", ""}));
  EXPECT_EQ(lint({"a.c", "--only=pair"}).status, 0);
  EXPECT_EQ(lint({"a.c", "--only", "pair", "--only", "perdure-unpersisted"}).status, 1);
  write(".perdure-lint", "disable unpersisted\n");
  EXPECT_EQ(lint({"a.c"}).status, 0);
  EXPECT_EQ(lint({"a.c", "--only", "unpersisted"}).status, 1);
}

TEST_F(LintCommand, ChecksOnlyTheEntryPointThatIsNamed) {
  write("a.c", std::string(unfenced) + "void save(long* word) { *word = 1; pmem_persist(word, 8); }\n");
  EXPECT_EQ(lint({"a.c", "--entry", "set"}).status, 1);
  EXPECT_EQ(lint({"a.c", "--entry", "save"}), (ProcessResult{0, "", ""}));
}

TEST_F(LintCommand, SaysHowLongItTook) {
  write("a.c", unfenced);
  EXPECT_THAT(lint({"a.c", "--times"}).err,
              ::testing::MatchesRegex("compiling took [0-9.]+ s, and checking [0-9.]+ s\n"));
}

TEST_F(LintCommand, ACommentSuppressesOneFinding) {
  write("a.c", R"(#include <libpmem.h>
    void a(long* word) { *word = 1; pmem_flush(word, 8); }  // NOLINT(perdure-unpersisted): the caller drains
    /* NOLINTNEXTLINE(bugprone-other, perdure-unpersisted) */
    void b(long* word) { *word = 1; pmem_flush(word, 8); }
    void c(long* word) { *word = 1; pmem_flush(word, 8); }  // NOLINT(perdure-pair)
    void d(long* word) { *word = 1; pmem_flush(word, 8); }
  )");
  const json findings = json::parse(lint({"--json", "a.c"}).out).at("findings");
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].at("line"), 5);
  EXPECT_EQ(findings[1].at("line"), 6);
}

TEST_F(LintCommand, AConfigFileStatesWhatAnnotationsWould) {
  write("a.c", foreign_code);
  EXPECT_EQ(lint({"a.c"}).status, 0);
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    std::string facts = "\xef\xbb\xbf";
    for (const char* line : {"# Their code.", "", "flush\tstart  # asynchronous", " fence barrier",
                             "volatile slot.hits", "sentinel slot.state value"}) {
      facts.append(line).append(line_end);
    }
    write("facts", facts);
    const ProcessResult result = lint({"--config", "facts", "--json", "a.c"});
    const json findings = json::parse(result.out).at("findings");
    ASSERT_EQ(findings.size(), 1U) << result;
    EXPECT_EQ(findings[0].at("rule"), "pair");
    EXPECT_EQ(result.err, "");
  }
}

TEST_F(LintCommand, SaysWhichFactsHaveNoEffect) {
  write("a.c", foreign_code);
  write(".perdure-lint", "flush strat\ndurable slot.nxet\nsentinel slot.state vaule\nflush barrier\n");
  const std::string messages = lint({"a.c"}).err;
  EXPECT_THAT(messages, HasSubstr(".perdure-lint:1: the program has no 'strat'"));
  EXPECT_THAT(messages, HasSubstr(".perdure-lint:2: the program has no 'slot.nxet'"));
  EXPECT_THAT(messages, HasSubstr("'slot.state' is for 'vaule'"));
  EXPECT_THAT(messages, HasSubstr("'barrier' takes no address"));
}

TEST_F(LintCommand, SaysWhatItCouldNotAnalyse) {
  write("a.c",
        "#include <libpmem.h>\nvoid elsewhere(long*);\nvoid set(long* word) {\n  pmem_persist(word, 8);\n  "
        "*word = 1;\n  elsewhere(word);\n}\n");
  EXPECT_EQ(lint({"a.c"}), (ProcessResult{0, "",
                                          "a.c:6:3: remark: not analysed: persistent memory is passed to "
                                          "'elsewhere', which has no definition\n"}));
  EXPECT_EQ(json::parse(lint({"--json", "a.c"}).out).at("not_analysed").at(0).at("line"), 6);
  write("b.cpp", "extern \"C\" void elsewhere(long* word) { word[64] = 2; }\n");
  const ProcessResult linked = lint({"a.c", "b.cpp", "--", "-std=c11"});
  EXPECT_THAT(linked.out, StartsWith("a.c:5:9: warning"));
  EXPECT_THAT(linked.out, HasSubstr("b.cpp:1:"));
  EXPECT_EQ(linked.err, "");
}

TEST_F(LintCommand, TakesFilesAndFlagsFromABuild) {
  write("src/a.c",
        "#include \"settings.h\"\nvoid set(long* word) {\n  *word = VALUE;\n  SAVE(word, 8);\n}\nint "
        "main(void) {}\n");
  write("src/b.cpp", "int main() {}\n");
  write("my include/settings.h", "#include <libpmem.h>\n");
  write("build/flags", "-DVALUE=1\n");
  const std::string build = directory_ / "build";
  const json commands = {
      {{"directory", build},
       {"file", "../src/a.c"},
       {"command",
        R"(gcc "-I../my include" -DSAVE=pmem_flush @flags -O3 -Werror -fipa-pta -MD -MF a.d -o a.o -c ../src/a.c)"}},
      {{"directory", build},
       {"file", "../src/b.cpp"},
       {"arguments", {"g++", "-std=c++17", "-c", "../src/b.cpp"}}},
      {{"directory", build}, {"file", "../src/c.S"}, {"command", "gcc -c ../src/c.S"}}};
  write("build/compile_commands.json", commands.dump());
  const ProcessResult result = lint({"-p", "build"});
  EXPECT_THAT(result.out, HasSubstr("src/a.c:3:9: warning: "));
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_EQ(lint({"-p", "build/compile_commands.json", "src/b.cpp"}).status, 0);
  EXPECT_EQ(lint({"-p", "build", "--", "-USAVE", "-DSAVE=pmem_persist"}).status, 0);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(build), {}), 2)
      << "it has written into the build";
}

TEST_F(LintCommand, GivesTheCompilersMessage) {
  write("good.c", unfenced);
  write("bad.c", "int main(void) { return missing; }\n");
  expect_refusal({"good.c", "bad.c"}, "bad.c:1:25: error: use of undeclared identifier 'missing'");
}

TEST_F(LintCommand, RefusesBadArgumentsByName) {
  write("a.c", unfenced);
  write("notes.txt", "");
  expect_refusal({}, "needs source files");
  expect_refusal({"b.c"}, "there is no file b.c");
  expect_refusal({"."}, "is not a file");
  expect_refusal({"notes.txt"}, "not named like C or C++");
  expect_refusal({"a.c", "-Iinclude"}, "flags go after --");
  expect_refusal({"a.c", "--disable", "pairs"}, "there is no rule 'pairs'");
  expect_refusal({"a.c", "--only"}, "--only needs a value");
  expect_refusal({"a.c", "--json", "--sarif"}, "choose one");
  expect_refusal({"a.c", "--entry", "get"}, "the program has no 'get'");
  expect_refusal({"a.c", "--config", "facts"}, "cannot read facts");
  EXPECT_THAT(lint({"--help"}).out, HasSubstr("short-flush"));
}

TEST_F(LintCommand, RefusesABadConfigFileByLine) {
  write("a.c", unfenced);
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"\nflsh start", "facts:2: 'flsh' is none of"},
           {"flush", "facts:1: 'flush' takes the name of a function"},
           {"durable next", "takes STRUCT.FIELD, not 'next'"},
           {"disable all", "facts:1: there is no rule 'all'"},
           {std::string("f\0l\0", 4), "not UTF-8"},
           {std::string((1 << 20) + 1, '#'), "larger than 1 MiB"}}) {
    write("facts", text);
    expect_refusal({"a.c", "--config", "facts"}, cause);
  }
}

TEST_F(LintCommand, RefusesABadDatabaseByEntry) {
  expect_refusal({"-p", "."}, "CMAKE_EXPORT_COMPILE_COMMANDS");
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"[{", "is not JSON"},
           {"{}", "not a list"},
           {"[]", "lists no C or C++ file"},
           {"[3]", "entry 1 has no \"file\""},
           {R"([{"file": "a.c"}])", "neither \"arguments\" nor \"command\""},
           {R"([{"file": "a.c", "arguments": [1]}])", "not a string"},
           {std::string(1'000'000, '['), "more than 16 levels"}}) {
    write("compile_commands.json", text);
    expect_refusal({"-p", "."}, cause);
  }
}

TEST_F(LintCommand, AnnotationsCompileToNothingElsewhere) {
  write("a.c",
        "#include <perdure/annotate.h>\nPD_ENTRY PD_SENTINEL PD_SENTINEL_OF(\"a\") PD_DURABLE PD_VOLATILE "
        "PD_FLUSH "
        "PD_FLUSH_FENCE PD_NT_STORE PD_FENCE PD_ALLOC PD_SKIP end\n");
  const std::string headers = "-I" SOURCE_DIR "/include";
  const std::string compiler = BUILD_DIR "/perdure-cc";
  const ProcessResult result = run_process({compiler, "-E", "-P", headers, directory_ / "a.c"});
  EXPECT_THAT(result.out, ::testing::MatchesRegex("[ \n]*end\n+")) << result.err;
}

}  // namespace
}  // namespace perdure::testing
