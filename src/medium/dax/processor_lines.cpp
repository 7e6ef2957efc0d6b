#include "medium/dax/processor_lines.hpp"

#include <chrono>
#include <string>

#include "base/error.hpp"
#include "base/options.hpp"
#include "medium/dax/instructions.hpp"

namespace perdure::dax {
namespace {

WriteBackInstruction choose_write_back(Options::WriteBack wanted) {
  std::string choices = "auto";
  for (const WriteBackInstruction& each : write_back_instructions()) {
    if (wanted == Options::WriteBack::automatic || wanted == each.name) return each;
    choices.append(" or ").append(name_of(each.name));
  }
  fail(ErrorCode::unsupported, "this processor has no {} instruction. Set write_back to {}", name_of(wanted),
       choices);
}

class ProcessorLines final : public Lines {
 public:
  explicit ProcessorLines(const Options& options)
      : write_back_(choose_write_back(options.write_back)),
        caches_persist_(options.domain == Options::Domain::caches),
        non_temporal_(options.non_temporal),
        fence_delay_(options.fence_delay) {
    const std::vector<StreamInstruction> streams = stream_instructions();
    if (non_temporal_ && !streams.empty()) stream_ = streams.front();
  }

  void write_back(Bytes memory) noexcept override {
    if (caches_persist_ || memory.empty()) return;
    const std::size_t lead_bytes = reinterpret_cast<std::uintptr_t>(memory.data()) % line_bytes;
    const std::size_t count = divide_up(lead_bytes + memory.size(), line_bytes);
    write_back_.run(memory.data() - lead_bytes, count);
    own_line_counts().written_back += count;
  }

  void stream(std::byte* destination, Bytes lines) noexcept override {
    if (lines.empty()) return;
    if (caches_persist_) {
      std::memcpy(destination, lines.data(), lines.size());
      return;
    }
    const std::size_t count = lines.size() / line_bytes;
    if (stream_.run != nullptr) {
      stream_.run(destination, lines.data(), count);
    } else {
      std::memcpy(destination, lines.data(), lines.size());
      write_back_.run(destination, count);
    }
    (non_temporal_ ? own_line_counts().streamed : own_line_counts().written_back) += count;
  }

  void fence_from(CallSite /*site*/) noexcept override {
    store_fence();
    ++own_line_counts().fences;
    if (fence_delay_.count() == 0) return;
    // A device stalls the processor, so this spins too.
    const auto end = std::chrono::steady_clock::now() + fence_delay_;
    while (std::chrono::steady_clock::now() < end) {
    }
  }

 private:
  WriteBackInstruction write_back_;
  StreamInstruction stream_{};
  bool caches_persist_;
  bool non_temporal_;
  std::chrono::nanoseconds fence_delay_;
};

}  // namespace

std::unique_ptr<Lines> make_lines(const Options& options) {
  return std::make_unique<ProcessorLines>(options);
}

}  // namespace perdure::dax
