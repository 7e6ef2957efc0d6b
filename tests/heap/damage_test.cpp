// Damaged and foreign files give an error that names the file, or the right answer. Never anything else.

#include <array>
#include <cstring>
#include <fstream>
#include <optional>
#include <random>

#include "base/checksum.hpp"
#include "fixture.hpp"
#include "medium/file_header.hpp"

namespace perdure::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
namespace fs = std::filesystem;

constexpr std::string_view anchor_name = "log.anchor";

void overwrite(const fs::path& file, std::size_t offset, std::string_view bytes) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  EXPECT_TRUE((stream.seekp(static_cast<std::streamoff>(offset)) << bytes).flush());
}

void flip_bit(const fs::path& file, const std::string& content, std::size_t offset, unsigned bit = 0) {
  overwrite(file, offset, std::string(1, static_cast<char>(content.at(offset) ^ (1 << bit))));
}

std::optional<Error> error_from(detail::FunctionRef<void()> action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

/// A heap with data in its image and in two segments of its log.
class StoredHeap : public HeapTest {
 protected:
  static constexpr int key_count = 120;
  using Numbers = std::array<int, key_count>;

  static std::string value_of(int key) { return std::string(kib, static_cast<char>('a' + key % 26)); }

  static void populate(Heap& heap) {
    for (int key = 0; key < key_count; ++key) {
      heap.root<Map>("map").put(std::to_string(key), value_of(key));
      heap.root<Numbers>("numbers")[key] = key + 1;
      if (key == 39) heap.compact();
      if (key % 10 == 9) heap.sync();
    }
    // Damage to the last flush before a crash looks like a torn tail, so let it hold nothing that counts.
    heap.root<int>("last flush") = 1;
    heap.sync();
  }

  static void expect_content(Heap& heap) {
    const Map* const map = heap.find<Map>("map");
    const Numbers* const numbers = heap.find<Numbers>("numbers");
    ASSERT_TRUE(map != nullptr && numbers != nullptr);
    for (int key = 0; key < key_count; ++key) {
      ASSERT_TRUE(map->get(std::to_string(key)) == value_of(key) && (*numbers)[key] == key + 1) << key;
    }
  }

  void store(bool ends_in_a_crash) {
    if (ends_in_a_crash) {
      crash_after("epoch=manual", populate);
    } else {
      Heap heap = open_heap("epoch=manual");
      populate(heap);
    }
    whole = read_files(path);
    ASSERT_GE(whole.size(), 6U);
  }

  void restore() const {
    for (const std::string& name : changed_files(path, whole)) {
      fs::remove(path / name);
      if (whole.contains(name)) write_file(path / name, whole.at(name));
    }
  }

  Files whole;
};

class Damage : public StoredHeap, public ::testing::WithParamInterface<bool> {
 protected:
  static bool ends_in_a_crash() { return GetParam(); }
  void SetUp() override { store(ends_in_a_crash()); }

  /// Reads the heap as a reader and as a writer, verifies it, and restores it. Returns whether it was
  /// refused. Each refusal must say `clue`.
  [[nodiscard]] bool is_refused(const std::string& clue) const {
    bool has_opened = false;
    const auto read_all = [&](std::string_view options) {
      has_opened = false;
      return error_from([&] {
        Heap heap = open_heap(options);
        has_opened = true;
        expect_content(heap);
        EXPECT_TRUE(ends_in_a_crash() || heap.find<int>("last flush") != nullptr);
      });
    };
    const Files damaged = read_files(path);
    const std::optional<Error> error = read_all("readonly");
    const VerifyReport report = Heap::verify(path);
    EXPECT_EQ(read_all("epoch=manual").has_value(), error.has_value());
    if (error) {
      EXPECT_EQ(error->code(), ErrorCode::damaged) << error->what();
      EXPECT_THAT(error->what(), HasSubstr(clue));
      EXPECT_THAT(report.problems, Contains(HasSubstr(clue)));
      std::vector<std::string> changed = changed_files(path, damaged);
      // Damage to a container is met only after recovery has sealed the log, which was whole.
      if (ends_in_a_crash() && has_opened) std::erase(changed, anchor_name);
      EXPECT_THAT(changed, IsEmpty());
    }
    restore();
    return error.has_value();
  }
};

/// Most of a file is padding or holes, so aim at sectors with content, and at content in them.
std::size_t pick_stored_byte(const std::string& content, std::mt19937_64& random) {
  static const std::string zeros(sector_bytes, '\0');
  std::vector<std::size_t> sectors;
  for (std::size_t at = 0; at < content.size(); at += sector_bytes) {
    if (std::memcmp(&content[at], zeros.data(), std::min(sector_bytes, content.size() - at)) != 0) {
      sectors.push_back(at);
    }
  }
  const std::size_t sector = sectors[random() % sectors.size()];
  while (true) {
    const std::size_t at = sector + random() % sector_bytes;
    if (at < content.size() && content[at] != '\0') return at;
  }
}

TEST_P(Damage, AFlippedBitIsReportedOrHarmless) {
  std::mt19937_64 random(ends_in_a_crash() ? 1 : 2);
  for (const auto& [name, content] : whole) {
    std::vector<std::size_t> offsets = {random() % sector_bytes, random() % content.size()};
    while (offsets.size() < 8) offsets.push_back(pick_stored_byte(content, random));
    int refusals = 0;
    for (const std::size_t offset : offsets) {
      SCOPED_TRACE(name + " at byte " + std::to_string(offset));
      flip_bit(path / name, content, offset, random() % 8);
      refusals += is_refused(path / name) ? 1 : 0;
    }
    EXPECT_EQ(refusals == 0, name == anchor_name) << name;  // The anchor has a spare copy.
  }
}

TEST_P(Damage, ATruncatedFileIsReported) {
  for (const auto& [name, content] : whole) {
    for (const std::size_t size_bytes : {std::size_t{0}, content.size() / 2, content.size() - 1}) {
      SCOPED_TRACE(name + " cut to " + std::to_string(size_bytes));
      fs::resize_file(path / name, size_bytes);
      const bool has_whole_copy = name == anchor_name && size_bytes != 0;
      EXPECT_EQ(is_refused((path / name).string() + " is damaged: it is truncated"), !has_whole_copy);
    }
  }
}

TEST_P(Damage, AMissingFileIsReported) {
  for (const auto& [name, content] : whole) {
    fs::remove(path / name);
    EXPECT_TRUE(is_refused("'" + name + "' is missing")) << name;
  }
}

TEST_P(Damage, AFileOfAnotherHeapIsReported) {
  Heap other = Heap::open(dir / "other.heap", "epoch=manual");
  populate(other);
  other.close();
  const Files foreign = read_files(dir / "other.heap");
  for (const auto& [name, content] : whole) {
    write_file(path / name, foreign.at(name));
    // The header says which heap this is, so with a foreign one it is the next file that does not belong.
    const fs::path blamed = path / (name == "header" ? anchor_name : name);
    EXPECT_TRUE(is_refused(blamed.string() + " is damaged: it belongs to")) << name;
  }
}

TEST_P(Damage, OneCopyOfTheAnchorIsReportedAndMendedButNotBoth) {
  const std::string& content = whole.at(std::string(anchor_name));
  const std::array<std::size_t, 2> in_each_copy = {100, block_bytes + 100};
  for (const std::size_t offset : in_each_copy) {
    flip_bit(path / anchor_name, content, offset);
    EXPECT_THAT(Heap::verify(path).problems, Contains(HasSubstr(anchor_name)));
    Heap heap = open_heap();
    expect_content(heap);
    heap.close();
    expect_sound();
    restore();
  }
  for (const std::size_t offset : in_each_copy) flip_bit(path / anchor_name, content, offset);
  EXPECT_TRUE(is_refused(path / anchor_name));
}

INSTANTIATE_TEST_SUITE_P(After, Damage, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "a_crash" : "a_clean_close"; });

class NewerFormat : public StoredHeap {
 protected:
  void SetUp() override { store(false); }

  /// Gives each file in turn a whole header in which `field` is `value`, and runs `check` with its path.
  void for_each_file_with(std::uint32_t FileHeader::* field, std::uint32_t value,
                          detail::FunctionRef<void(const std::string&)> check) const {
    for (const auto& [name, content] : whole) {
      SCOPED_TRACE(name);
      auto header = load_unaligned<FileHeader>(content.data());
      header.*field = value;
      header.checksum = checksum_of_fields(header);
      const std::string_view bytes(reinterpret_cast<const char*>(&header), sizeof header);
      overwrite(path / name, 0, bytes);
      if (name == anchor_name) overwrite(path / name, block_bytes, bytes);
      check(path / name);
      restore();
    }
  }

  void expect_refused(std::string_view options, const std::string& clue) const {
    const Files before = read_files(path);
    EXPECT_THAT([&] { return open_heap(options); }, fails_with(ErrorCode::unsupported, clue));
    EXPECT_THAT(changed_files(path, before), IsEmpty());
  }
};

TEST_F(NewerFormat, IsRefusedByItsVersion) {
  for_each_file_with(&FileHeader::version, format_version + 1, [&](const std::string& file) {
    const std::string clue = file + " has format version " + std::to_string(format_version + 1);
    expect_refused("", clue);
    EXPECT_THAT([&] { Heap::verify(path); }, fails_with(ErrorCode::unsupported, clue));
  });
}

TEST_F(NewerFormat, AnUnknownRequiredFeatureIsRefused) {
  for_each_file_with(&FileHeader::required_features, 0x8000, [&](const std::string& file) {
    for (const char* const options : {"", "readonly"}) {
      expect_refused(options, file + " requires the unknown features 0x8000");
    }
  });
}

TEST_F(NewerFormat, AnUnknownReadonlyFeatureAllowsOnlyReading) {
  for_each_file_with(&FileHeader::readonly_features, 0x8000, [&](const std::string& file) {
    expect_refused("", file + " has the unknown features 0x8000");
    Heap reader = open_heap("readonly");
    expect_content(reader);
  });
}

TEST_F(NewerFormat, AnUnknownIgnorableFeatureIsIgnored) {
  for_each_file_with(&FileHeader::ignorable_features, 0x8000, [&](const std::string& /*file*/) {
    open_heap().root<int>("added") = 7;
    Heap heap = open_heap();
    expect_content(heap);
    EXPECT_EQ(heap.root<int>("added"), 7);
  });
}

class DamagedImage : public HeapTest {
 protected:
  void damage_text(std::string_view text) const {
    const std::string image = read_files(path).at("image");
    flip_bit(path / "image", image, image.find(text));
  }

  static auto is_reported() { return fails_with(ErrorCode::damaged, "app.heap/image is damaged"); }
};

TEST_F(DamagedImage, ALazilyLoadedMapReportsItOnFirstUseAndEachTimeAfter) {
  const std::string large_value = "find me" + std::string(3 * mib, 'v');
  {
    Heap heap = open_heap();
    heap.root<Map>("map").put("large", large_value);
    heap.root<Map>("map").put("small", "value");
    heap.compact();
  }
  damage_text("find me");
  const Files damaged = read_files(path);
  for (const char* const options : {"readonly", ""}) {
    Heap heap = open_heap(options);
    const Map& map = heap.root<Map>("map");
    EXPECT_THAT([&] { return map.get("large"); }, is_reported());
    EXPECT_THAT([&] { map.scan("", [](std::string_view, std::string_view) { return true; }); },
                is_reported());
    EXPECT_THAT([&] { heap.backup(dir / "copy"); }, is_reported());
    EXPECT_EQ(map.get("small"), "value");
  }
  EXPECT_THAT([&] { return Heap::open(dir / "copy", "create=off"); }, fails_with(ErrorCode::not_found));
  EXPECT_THAT([&] { return open_heap("recovery=eager"); }, is_reported());
  EXPECT_THAT([&] { open_heap().compact(); }, is_reported());
  EXPECT_THAT(Heap::verify(path).problems, Contains(HasSubstr("image is damaged")));
  EXPECT_THAT(changed_files(path, damaged), IsEmpty());
}

TEST_F(DamagedImage, PlainMemoryIsVerifiedBeforeOpenReturns) {
  for (const Memory memory : {Memory::watched, Memory::marked}) {
    fs::remove_all(path);
    {
      Heap heap = open_heap();
      std::memcpy(heap.allocate(100, 16, memory), "find me", sizeof "find me");
      heap.compact();
    }
    damage_text("find me");
    EXPECT_THAT([&] { return open_heap("recovery=lazy"); }, is_reported());
  }
}

using NotAHeap = HeapTest;

TEST_F(NotAHeap, ADirectoryOfOtherFilesIsLeftAlone) {
  for (const char* const name : {"notes.txt", "header", "image"}) {
    fs::remove_all(path);
    fs::create_directory(path);
    write_file(path / name, "precious");
    const auto is_refused = fails_with(ErrorCode::not_a_heap, path);
    EXPECT_THAT([&] { return open_heap(); }, is_refused);
    EXPECT_THAT([&] { return open_heap("readonly"); }, is_refused);
    EXPECT_THAT([&] { Heap::verify(path); }, is_refused);
    EXPECT_THAT(changed_files(path, {{name, "precious"}}), IsEmpty());
  }
}

TEST_F(NotAHeap, APlainFileIsLeftAlone) {
  write_file(path, "precious");
  EXPECT_THAT([&] { return open_heap(); }, fails_with(ErrorCode::not_a_heap, "this is a file"));
  EXPECT_THAT(changed_files(dir.path(), {{path.filename(), "precious"}}), IsEmpty());
}

TEST_F(NotAHeap, AnEmptyDirectoryBecomesOne) {
  fs::create_directory(path);
  open_heap().root<int>("number") = 7;
  EXPECT_EQ(open_heap("create=off").root<int>("number"), 7);
}

}  // namespace
}  // namespace perdure::testing
