// What every medium must do.

#include "medium/medium.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/options.hpp"
#include "medium/file_medium.hpp"
#include "medium/file_text.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

class AnyMedium : public ::testing::TestWithParam<Options::Medium> {
 protected:
  std::unique_ptr<Medium> open(const fs::path& path, std::string_view text = "") const {
    Options options = Options::parse(text);
    options.medium = GetParam();
    return open_medium(path, options);
  }

  std::shared_ptr<sim::MemoryRecorder> recorder = sim::MemoryRecorder::start();
  TempDir dir;
  std::unique_ptr<Medium> medium = open(dir / "heap");
};

INSTANTIATE_TEST_SUITE_P(, AnyMedium,
                         ::testing::Values(Options::Medium::file, Options::Medium::sim,
                                           Options::Medium::dax_emulated),
                         [](const auto& each) {
                           std::string name(name_of(each.param));
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(AnyMedium, DirectoryAndFilesArePrivate) {
  ASSERT_NE(medium->open_or_create("a"), nullptr);
  EXPECT_EQ(fs::status(dir / "heap").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(dir / "heap/a").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_P(AnyMedium, WritePastTheEndLeavesZerosBefore) {
  const auto file = medium->open_or_create("a");
  file->write(3, as_bytes("xy"));
  file->sync();
  EXPECT_EQ(content_of(*medium->open("a", Access::read)), std::string("\0\0\0xy", 5));
}

TEST_P(AnyMedium, ReadIsShortOnlyAtTheEnd) {
  const auto file = medium->open_or_create("a");
  file->write(0, as_bytes("abcdef"));
  std::array<std::byte, 4> buffer{};
  EXPECT_EQ(file->read(1, buffer), 4U);
  EXPECT_EQ(file->read(4, buffer), 2U);
  EXPECT_EQ(file->read(100, buffer), 0U);
}

TEST_P(AnyMedium, ZeroingKeepsTheLength) {
  const auto file = medium->open_or_create("a");
  file->write(0, as_bytes("abcdef"));
  file->zero(1, 2);
  file->zero(5, 100);
  EXPECT_EQ(content_of(*file), std::string("a\0\0de\0", 6));
}

TEST_P(AnyMedium, ShrinkingForgetsTheTail) {
  const auto file = medium->open_or_create("a");
  file->write(0, as_bytes("abcd"));
  file->resize(2);
  file->resize(3);
  EXPECT_EQ(content_of(*file), std::string("ab\0", 3));
}

TEST_P(AnyMedium, OpenOrCreateKeepsWhatIsThere) {
  EXPECT_EQ(medium->open("a", Access::write), nullptr);
  medium->open_or_create("a")->write(0, as_bytes("kept"));
  EXPECT_EQ(content_of(*medium->open_or_create("a")), "kept");
}

TEST_P(AnyMedium, RenameReplacesItsTarget) {
  medium->open_or_create("c")->write(0, as_bytes("new"));
  medium->open_or_create("b")->write(0, as_bytes("other"));
  medium->open_or_create("a")->write(0, as_bytes("old"));
  medium->rename("c", "a");
  EXPECT_THAT(medium->list(), ElementsAre("a", "b"));
  EXPECT_EQ(content_of(*medium->open("a", Access::read)), "new");
  EXPECT_THAT([&] { medium->rename("c", "d"); }, fails_with(ErrorCode::io, "heap/c: cannot rename"));
}

TEST_P(AnyMedium, RemovedFileStaysReadableWhileOpen) {
  const auto file = medium->open_or_create("a");
  file->write(0, as_bytes("still here"));
  medium->remove("a");
  medium->remove("a");
  EXPECT_THAT(medium->list(), ElementsAre());
  EXPECT_EQ(content_of(*file), "still here");
}

TEST_P(AnyMedium, FileOpenedForReadingRefusesWrites) {
  medium->open_or_create("a")->write(0, as_bytes("x"));
  const auto file = medium->open("a", Access::read);
  EXPECT_THAT([&] { file->write(0, as_bytes("y")); }, fails_with(ErrorCode::io, "heap/a: cannot write"));
  EXPECT_EQ(content_of(*file), "x");
}

TEST_P(AnyMedium, LockBelongsToItsFileObject) {
  auto holder = medium->open_or_create("a");
  const auto other = medium->open_or_create("a");
  ASSERT_TRUE(holder->try_lock({10, 5}, Access::write));
  EXPECT_FALSE(other->try_lock({14, 1}, Access::read));
  EXPECT_TRUE(other->try_lock({15, 1}, Access::write));
  EXPECT_EQ(other->find_lock({0, 12}).value().start, 10U);
  EXPECT_EQ(other->find_lock({0, 12}).value().length, 5U);
  holder.reset();
  EXPECT_FALSE(other->find_lock({0, 100}));
}

TEST_P(AnyMedium, ReadLocksAreShared) {
  const auto first = medium->open_or_create("a");
  const auto second = medium->open_or_create("a");
  ASSERT_TRUE(first->try_lock({0, 1}, Access::read));
  EXPECT_TRUE(second->try_lock({0, 1}, Access::read));
  EXPECT_FALSE(second->try_lock({0, 1}, Access::write));
  first->unlock({0, 1});
  EXPECT_TRUE(second->try_lock({0, 1}, Access::write));
}

TEST_P(AnyMedium, MissingDirectoryIsCreatedOnlyIfAllowed) {
  EXPECT_THAT([&] { open(dir / "none", "readonly"); }, fails_with(ErrorCode::not_found, "no such heap"));
  EXPECT_THAT([&] { open(dir / "none", "create=off"); }, fails_with(ErrorCode::not_found, "no such heap"));
  EXPECT_THAT([&] { open(dir / "none/heap"); }, fails_with(ErrorCode::not_found, "parent directory"));
  EXPECT_FALSE(fs::exists(dir / "none"));
}

TEST_P(AnyMedium, BadPathIsRefused) {
  std::ofstream(dir / "plain") << "text";
  EXPECT_THAT([&] { open(dir / "plain"); }, fails_with(ErrorCode::not_a_heap, "this is a file"));
  EXPECT_THAT([&] { open(""); }, fails_with(ErrorCode::invalid_argument, "empty"));
}

TEST_P(AnyMedium, OnlyRegularFilesOpen) {
  fs::create_directory(dir / "heap/folder");
  ASSERT_EQ(::mkfifo((dir / "heap/pipe").c_str(), S_IRUSR | S_IWUSR), 0);
  for (const char* name : {"folder", "pipe"}) {
    for (const Access access : {Access::read, Access::write}) {
      EXPECT_THAT([&] { return medium->open(name, access); },
                  fails_with(ErrorCode::not_a_heap, "not a regular file"));
    }
  }
}

}  // namespace
}  // namespace perdure::testing
