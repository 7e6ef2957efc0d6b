// The instructions of persistent memory, and what the platform says about it.

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/format.hpp"
#include "base/mapping.hpp"
#include "base/options.hpp"
#include "medium/dax/instructions.hpp"
#include "medium/dax/platform.hpp"
#include "medium/dax/processor_lines.hpp"
#include "medium/line_costs.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

class ProcessorLines : public ::testing::Test {
 protected:
  ProcessorLines() {
    for (std::size_t at = 0; at < block_bytes; ++at) source.data()[at] = static_cast<std::byte>(1 + at % 251);
  }

  /// Three lines, from an address that is not aligned.
  [[nodiscard]] Bytes sample() const { return source.bytes().subspan(3, 3 * line_bytes); }

  void expect_only_the_sample_at(std::size_t offset) const {
    EXPECT_TRUE(is_all_zero(memory.bytes().first(offset)));
    EXPECT_TRUE(std::ranges::equal(memory.bytes().subspan(offset, sample().size()), sample()));
    EXPECT_TRUE(is_all_zero(memory.bytes().subspan(offset + sample().size())));
    release_pages(memory.bytes());
  }

  Mapping source{block_bytes};
  Mapping memory{block_bytes};
};

TEST_F(ProcessorLines, EachLineThatARangeTouchesIsWrittenBack) {
  const auto lines = dax::make_lines({});
  const auto lines_in = [&](std::size_t offset, std::size_t size_bytes) {
    return cost_of([&] { lines->write_back(memory.bytes().subspan(offset, size_bytes)); }).written_back;
  };
  EXPECT_EQ(lines_in(5, 0), 0U);
  EXPECT_EQ(lines_in(0, 64), 1U);
  EXPECT_EQ(lines_in(63, 2), 2U);
  EXPECT_EQ(lines_in(1, 128), 3U);
  EXPECT_EQ(lines_in(0, block_bytes), 64U);
}

TEST_F(ProcessorLines, EachInstructionRunsOrIsRefusedByName) {
  using WriteBack = Options::WriteBack;
  const auto present = dax::write_back_instructions();
  for (const WriteBack instruction :
       {WriteBack::clwb, WriteBack::clflushopt, WriteBack::clflush, WriteBack::cvap, WriteBack::cvac}) {
    Options options = Options::parse("non_temporal=off");
    options.write_back = instruction;
    if (std::ranges::count(present, instruction, &dax::WriteBackInstruction::name) == 0) {
      EXPECT_THAT([&] { dax::make_lines(options); },
                  fails_with(ErrorCode::unsupported, format_text("no {} instruction", name_of(instruction))));
      continue;
    }
    const auto lines = dax::make_lines(options);
    const LineCounts cost = cost_of([&] {
      lines->stream(memory.data() + line_bytes, sample());
      lines->fence();
    });
    EXPECT_EQ(cost, (LineCounts{.written_back = 3, .fences = 1}));
    expect_only_the_sample_at(line_bytes);
  }
}

TEST_F(ProcessorLines, EachStreamCopiesExactlyItsLines) {
  const auto lines = dax::make_lines({});
  EXPECT_EQ(cost_of([&] { lines->stream(memory.data(), sample()); }), LineCounts{.streamed = 3});
  lines->fence();
  expect_only_the_sample_at(0);
  for (const dax::StreamInstruction& instruction : dax::stream_instructions()) {
    instruction.run(memory.data() + line_bytes, sample().data(), 3);
    lines->fence();
    expect_only_the_sample_at(line_bytes);
  }
}

TEST_F(ProcessorLines, PersistentCachesNeedOnlyTheFence) {
  const auto lines = dax::make_lines(Options::parse("domain=caches"));
  const LineCounts cost = cost_of([&] {
    lines->stream(memory.data(), sample());
    lines->write_back(memory.bytes());
    lines->fence();
  });
  EXPECT_EQ(cost, LineCounts{.fences = 1});
  expect_only_the_sample_at(0);
}

TEST_F(ProcessorLines, AFenceLastsAtLeastItsDelay) {
  const auto lines = dax::make_lines(Options::parse("fence_delay=1ms"));
  const auto start = std::chrono::steady_clock::now();
  for (int count = 0; count < 5; ++count) lines->fence();
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(5));
}

TEST_F(ProcessorLines, EachThreadCountsItsOwn) {
  const auto lines = dax::make_lines({});
  LineCounts theirs;
  const LineCounts ours = cost_of([&] {
    std::thread([&] {
      lines->fence();
      theirs = line_counts();
    }).join();
  });
  EXPECT_EQ(ours, LineCounts{});
  EXPECT_EQ(theirs, LineCounts{.fences = 1});
}

/// A sysfs, laid out as the kernel's is, in which any device can be made the one under `dir`.
class ReportedDomain : public ::testing::Test {
 protected:
  fs::path add_pmem(int number, std::string_view domain) {
    const fs::path region = sysfs / format_text("devices/ndbus0/region{}", number);
    fs::path device = region / format_text("namespace{0}.0/block/pmem{0}", number);
    fs::create_directories(device / "partition");
    std::ofstream(region / "persistence_domain") << domain << '\n';
    return device;
  }

  fs::path add_stripe(std::string_view name, const std::vector<fs::path>& parts) {
    fs::path device = sysfs / "devices/virtual/block" / name;
    fs::create_directories(device / "slaves");
    for (const fs::path& part : parts) fs::create_symlink(part, device / "slaves" / part.filename());
    return device;
  }

  std::optional<Options::Domain> domain_on(const fs::path& device) {
    struct stat status{};
    EXPECT_EQ(::stat(dir.path().c_str(), &status), 0);
    const fs::path link = sysfs / format_text("dev/block/{}:{}", major(status.st_dev), minor(status.st_dev));
    fs::create_directories(link.parent_path());
    fs::remove(link);
    fs::create_symlink(device, link);
    return dax::reported_domain(dir.path(), sysfs);
  }

  TempDir dir;
  fs::path sysfs = fs::canonical(dir.path()) / "sys";
  fs::path cached = add_pmem(0, "cpu_cache");
  fs::path flushed = add_pmem(1, "memory_controller");
  fs::path silent = add_pmem(2, "");
};

TEST_F(ReportedDomain, IsThatOfTheDevicesOwnRegion) {
  EXPECT_EQ(domain_on(cached), Options::Domain::caches);
  EXPECT_EQ(domain_on(cached / "partition"), Options::Domain::caches);
  EXPECT_EQ(domain_on(flushed), Options::Domain::memory);
  EXPECT_EQ(domain_on(silent), std::nullopt);
}

TEST_F(ReportedDomain, IsUnknownForOtherDevices) {
  EXPECT_EQ(dax::reported_domain(dir.path(), sysfs), std::nullopt);
  EXPECT_EQ(domain_on(add_stripe("disk", {})), std::nullopt);
}

TEST_F(ReportedDomain, IsTheWeakestOfAStripesParts) {
  EXPECT_EQ(domain_on(add_stripe("dm-0", {cached, add_pmem(3, "cpu_cache")})), Options::Domain::caches);
  EXPECT_EQ(domain_on(add_stripe("dm-1", {cached, flushed, add_pmem(4, "cpu_cache")})),
            Options::Domain::memory);
  EXPECT_EQ(domain_on(add_stripe("dm-2", {cached, silent})), std::nullopt);
}

}  // namespace
}  // namespace perdure::testing
