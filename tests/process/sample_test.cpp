// A checkpoint directory from the first release that had them. A real process would resume only on the
// machine that ran it, so this one is made up, with a value of its own in each field.

#include <gtest/gtest.h>

#include "base/mapping.hpp"
#include "process/store/fields.hpp"
#include "process/store/vault.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

constexpr std::uint64_t sample_heap = 0x5555'0000'0000;
constexpr std::uint64_t sample_stack = 0x7fff'0000'0000;

process::Thread sample_thread() {
  process::Thread thread = {.id = 40, .blocked_signals = 41, .id_address = 42, .rseq_signature = 43};
  thread.registers.rip = 44;
  thread.registers.fs_base = 45;
  thread.signal_stack = {.start = 46, .flags = 47, .size_bytes = 48};
  thread.robust_list = {49, 50};
  thread.rseq = {51, 52};
  thread.name = "worker";
  thread.pending_signals = {{53}};
  thread.extended_registers = "vectors";
  return thread;
}

process::Run sample_run() {
  using process::FileStamp;
  using process::Region;
  process::Run run = {{"solver", "input"}, 100'000, 1};
  process::ProcessState& state = run.process;
  state.host = {{"sse2", "avx"}, 7, 832, 10};
  state.executable = "/opt/solver";
  state.auxiliary_vector = "auxv";
  state.directory = "/opt";
  state.file_mask = 022;
  state.limits = {{11, 12}};
  state.actions.back() = {13, 14, 15, 16};
  state.bounds.at(process::brk_bound) = 17;
  state.timers.back() = {18, 19, 20, 21};
  state.clocks_ns = {22, 23};
  state.mapped_files = {{"/opt/solver", FileStamp::Check::content, 24, 25, 26, 27, 28}};
  state.files = {{3, process::OpenFile::Kind::pipe, 29, 30, 31, {"log", FileStamp::Check::start}, 1}};
  state.threads = {sample_thread()};
  state.regions = {{{sample_heap, sample_heap + process::page_size},
                    Region::Kind::private_file,
                    3,
                    "data",
                    32,
                    {{33, 34}}},
                   {{sample_stack, sample_stack + process::page_size}, Region::Kind::main_stack}};
  state.pipes = {{4096, "unread"}};
  state.pending_signals = {{35}};
  return run;
}

std::string encoded(process::Run run) {
  Encoder out;
  process::encode_fields(out, run);
  return std::string(chars_of(out.bytes()));
}

std::string sample_page(std::string start) {
  start.resize(process::page_size, '.');
  return start;
}

// Makes what process-1.tar.xz holds, in the working directory: one checkpoint in the image and one in the
// log.
TEST(Process1, DISABLED_WritesTheStoredSample) {
  {
    process::Vault vault("process-1", {});
    vault.write(sample_heap, bytes_of_text(sample_page("heap")));
    vault.write_stack(sample_stack, bytes_of_text(sample_page("older frames")));
    vault.commit(sample_run());
    vault.close(true);
  }
  process::Vault vault("process-1", {});
  vault.write_stack(sample_stack, bytes_of_text(sample_page("newer frames")));
  EXPECT_EQ(vault.commit(sample_run()).number, 2U);
}

TEST(Process1, GivesBackEachFieldAndItsMemory) {
  const TempDir directory;
  std::filesystem::copy(PROCESS_SAMPLE, directory / "run");
  const process::Vault vault(directory / "run", Options::parse("create=off"));
  EXPECT_EQ(encoded(vault.found().value_or(process::Run())), encoded(sample_run()));
  ASSERT_EQ(vault.windows(), (std::vector{sample_heap, sample_stack}));
  for (const auto& [window, start] :
       {std::pair{sample_heap, "heap"}, std::pair{sample_stack, "newer frames"}}) {
    const Mapping memory(process::Vault::window_bytes);
    ASSERT_GE(vault.read_window(window, memory.bytes()), process::page_size);
    EXPECT_EQ(chars_of(memory.bytes().first(process::page_size)), sample_page(start));
  }
}

}  // namespace
}  // namespace perdure::testing
