#include "crash/workload.hpp"

#include <algorithm>
#include <future>
#include <utility>

namespace perdure::testing {

std::filesystem::path backup_path(const std::filesystem::path& heap) { return heap.string() + "-backup"; }

Workload::Workload(Recipe recipe, std::filesystem::path path, std::uint64_t seed,
                   std::shared_ptr<sim::MemoryRecorder> recorder, std::optional<History> history)
    : recipe_(std::move(recipe)),
      path_(std::move(path)),
      options_(Options::parse(recipe_.options)),
      random_(seed),
      recorder_(std::move(recorder)),
      history_(history ? std::move(*history) : History(recipe_.lanes)),
      position_(recipe_.lanes) {
  options_.max_size_bytes = std::max(options_.max_size_bytes, history_.promises.back().max_size_bytes);
  if (!recorder_) return;
  options_.medium = Options::Medium::sim;
  recorder_->checkpoint_every(recipe_.checkpoint_period);
  recorder_->acknowledge(history_.promises.size() - 1);
}

void Workload::run() {
  open();
  for (const Step step : recipe_.script) take(step);
  close();
}

void Workload::open() {
  promise(Position(recipe_.lanes), [](Promise& next) { next.is_closed = false; });
  heap_ = Heap::open(path_, options_);
  const History so_far = history();
  const Position found = locate(*heap_, so_far, so_far.promises.back().durable);
  {
    const std::lock_guard guard(mutex_);
    position_ = found;
  }
  // What recovery has shown to the program, no later crash may take back.
  promise(found, [&](Promise& next) {
    next.exists = true;
    next.max_size_bytes = options_.max_size_bytes;
  });
}

void Workload::close() {
  std::exchange(heap_, std::nullopt)->close();
  promise(position(), [](Promise& next) { next.is_closed = true; });
}

void Workload::take(Step step) {
  switch (step) {
    case Step::write:
      write();
      break;
    case Step::sync:
      sync();
      break;
    case Step::compact:
      heap_->compact();
      promise(position());
      break;
    case Step::backup:
      heap_->backup(backup_path(path_));
      promise(position(), [&](Promise& next) { next.backup = next.durable; });
      break;
    case Step::raise_max_size:
      options_.max_size_bytes = 2 * heap_->stats().max_size_bytes;
      [[fallthrough]];
    case Step::reopen:
      close();
      open();
      break;
    case Step::kill:
      die_and_reopen();
  }
}

void Workload::write() {
  const auto write_lane = [&](std::size_t lane, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    for (std::size_t left = 1 + random() % recipe_.max_sections_per_write; left > 0; --left) {
      write_section(lane, random);
      if (recipe_.lanes > 1 && random() % 4 == 0) sync();
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t lane = 1; lane < recipe_.lanes; ++lane) {
    others.push_back(std::async(std::launch::async, write_lane, lane, random_()));
  }
  write_lane(0, random_());
  for (std::future<void>& other : others) other.get();
}

void Workload::write_section(std::size_t lane, std::mt19937_64& random) {
  auto boundary = std::make_shared<Boundary>();
  std::unique_lock lock(mutex_);
  boundary->needs = position_;
  boundary->contents = history_.boundaries[lane][position_[lane]]->contents;
  const std::size_t number = history_.boundaries[lane].size();
  lock.unlock();
  {
    const auto section = heap_->write();
    Editor editor(*heap_, lane, boundary->contents, random);
    for (std::size_t left = 1 + random() % 3; left > 0; --left) {
      editor.apply(recipe_.edits[random() % recipe_.edits.size()]);
    }
    editor.stamp(number);
  }
  if (recipe_.lanes == 1) boundary->allocated_bytes = heap_->stats().allocated_bytes;
  lock.lock();
  history_.boundaries[lane].push_back(std::move(boundary));
  position_[lane] = number;
}

void Workload::sync() {
  const Position before = position();
  heap_->sync();
  promise(before);
}

void Workload::die_and_reopen() {
  recorder_->inject(sim::Fault::killed, random_() % 12);
  try {
    for (int round = 0;; ++round) {
      write();
      take(round % 2 == 0 ? Step::sync : Step::compact);
    }
  } catch (const Error&) {
    if (!recorder_->has_struck()) throw;
  }
  abandon();
  recorder_->inject(sim::Fault::none);
  if (random_() % 2 == 0) read_without_recovery();
  open();
}

// What a reader has seen, no later crash may take back.
void Workload::read_without_recovery() {
  Options reading = options_;
  reading.readonly = true;
  auto heap = Heap::open(path_, reading);
  const History so_far = history();
  promise(locate(heap, so_far, so_far.promises.back().durable));
}

History Workload::history() const {
  const std::lock_guard guard(mutex_);
  return history_;
}

Position Workload::position() const {
  const std::lock_guard guard(mutex_);
  return position_;
}

void Workload::promise(const Position& durable, const std::function<void(Promise&)>& amend) {
  const std::lock_guard guard(mutex_);
  Promise next = history_.promises.back();
  std::ranges::transform(next.durable, durable, next.durable.begin(), std::ranges::max);
  if (amend) amend(next);
  history_.promises.push_back(std::move(next));
  if (recorder_) recorder_->acknowledge(history_.promises.size() - 1);
}

}  // namespace perdure::testing
