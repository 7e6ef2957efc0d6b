#include "process/pages_mailbox.hpp"

#include <fmt/core.h>

#include "process/checkpointed_run.hpp"

namespace perdure::bench {

PagesMailbox::PagesMailbox(const std::filesystem::path& directory) : directory_(directory) {
  std::filesystem::create_directory(directory_);
}

std::vector<std::string> PagesMailbox::command(std::uint64_t size_mib) const {
  return {PERDURE_PAGES_PROGRAM, std::to_string(size_mib), directory_};
}

unsigned PagesMailbox::order_work(std::uint64_t steps, std::uint64_t spins_per_step) {
  return post(fmt::format("work {} {}", steps, spins_per_step));
}

unsigned PagesMailbox::post(const std::string& text) {
  std::filesystem::create_symlink(text, directory_ / fmt::format("order.{}", order_count_));
  return order_count_++;
}

std::uint64_t PagesMailbox::await_answer(unsigned order, const Program& runner) const {
  const std::filesystem::path answer = directory_ / fmt::format("answer.{}", order);
  await_event(runner, "the program's answer", [&] { return std::filesystem::is_symlink(answer); });
  return std::stoull(std::filesystem::read_symlink(answer));
}

}  // namespace perdure::bench
