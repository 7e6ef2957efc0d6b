#include "crash/workload.hpp"

#include <perdure/map.hpp>

#include <algorithm>
#include <future>
#include <utility>

#include "heap/core.hpp"
#include "heap/directory.hpp"
#include "heap/engines/incll/free_lists.hpp"

namespace perdure::testing {

namespace {

struct ChangeOfMind {};

}  // namespace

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
  if (options_.medium == Options::Medium::file) options_.medium = Options::Medium::sim;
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
  if (recipe_.max_brief_lives != 0 && history().promises.back().exists) {
    for (std::size_t left = random_() % (recipe_.max_brief_lives + 1); left > 0; --left)
      live_briefly(random_() % 3 != 0);
  }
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

void Workload::live_briefly(bool commits) {
  promise(Position(recipe_.lanes), [](Promise& next) { next.is_closed = false; });
  heap_ = Heap::open(path_, options_);
  if (commits) {
    renew_stamp(*heap_);
    heap_->sync();
  }
  renew_stamp(*heap_);
  kill();
}

void Workload::kill() {
  recorder_->inject(sim::Fault::killed);
  abandon();
  recorder_->inject(sim::Fault::none);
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
      break;
    case Step::near_next_era:
    case Step::one_era_on:
    case Step::near_next_drain:
      skip_epochs(step);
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

void Workload::write(const std::function<void(Editor&)>& edits) {
  given_edits_ = edits;
  write_section(0, random_);
  given_edits_ = nullptr;
}

void Workload::edit(std::size_t lane, Contents& model, std::mt19937_64& random) {
  Editor editor(*heap_, lane, model, random);
  if (given_edits_) return given_edits_(editor);
  for (std::size_t left = 1 + random() % 3; left > 0; --left) {
    editor.apply(recipe_.edits[random() % recipe_.edits.size()]);
  }
}

void Workload::edit_and_abort(std::size_t lane, Contents model, std::mt19937_64& random) {
  try {
    heap_->transact([&] {
      Editor(*heap_, lane, model, random).stamp(SIZE_MAX);
      edit(lane, model, random);
      throw ChangeOfMind();
    });
  } catch (const ChangeOfMind&) {
    return;
  }
}

void Workload::write_section(std::size_t lane, std::mt19937_64& random) {
  std::unique_lock lock(mutex_);
  const Position needs = position_;
  const std::shared_ptr<const Boundary> before = history_.boundaries[lane][position_[lane]];
  const std::size_t number = history_.boundaries[lane].size();
  lock.unlock();

  const Frame frame = recipe_.frames[recipe_.frames.size() == 1 ? 0 : random() % recipe_.frames.size()];
  std::shared_ptr<Boundary> boundary;
  const auto body = [&](const Section* host) {
    boundary = std::make_shared<Boundary>(before->contents, needs, std::nullopt);
    Contents& model = boundary->contents;
    edit(lane, model, random);
    if (frame == Frame::joined_section) {
      std::async(std::launch::async, [&] {
        const auto joined = host->join();
        edit(lane, model, random);
      }).get();
    } else if (frame == Frame::nested) {
      edit_and_abort(lane, model, random);
      heap_->transact([&] { edit(lane, model, random); });
    }
    const auto section = heap_->write();
    Editor(*heap_, lane, model, random).stamp(number);
    // Before the commit, which may last even if it fails. A second attempt takes the first one's place.
    const std::lock_guard guard(mutex_);
    history_.boundaries[lane].resize(number + 1);
    history_.boundaries[lane][number] = boundary;
  };

  const bool is_section = frame == Frame::section || frame == Frame::joined_section;
  if (frame == Frame::after_abort) edit_and_abort(lane, before->contents, random);
  if (is_section) {
    const auto section = heap_->write();
    body(&section);
  } else {
    heap_->transact(frame == Frame::concurrent ? Isolation::two_phase : Isolation::exclusive,
                    [&] { body(nullptr); });
  }
  // The end of a section cannot say that its commit has failed.
  const bool has_ended_well = !is_section || has_epochs() || (recorder_ && !recorder_->has_struck());
  const std::uint64_t allocated_bytes = heap_->stats().allocated_bytes;
  lock.lock();
  if (recipe_.lanes == 1 && has_ended_well) boundary->allocated_bytes = allocated_bytes;
  position_[lane] = number;
  lock.unlock();
  if (is_section && (has_epochs() || !has_ended_well)) return;
  Position durable = needs;
  durable[lane] = number;
  promise(durable);
}

void Workload::sync() {
  const Position before = position();
  heap_->sync();
  promise(before);
}

void Workload::skip_epochs(Step step) {
  constexpr std::uint64_t era = std::uint64_t{1} << detail::incll::EpochRecord::low_bits;
  constexpr std::uint64_t most_short = 3;
  sync();
  const std::uint64_t now = epochs().epoch();
  const std::uint64_t period =
      step == Step::near_next_era ? era : detail::incll::FreeLists::epochs_between_drains;
  const std::uint64_t mark = step == Step::one_era_on ? now + era : align_up(now + most_short + 1, period);
  epochs().skip_to(mark - 1 - random_() % most_short);
}

detail::incll::EpochRecord& Workload::epochs() {
  return detail::heap_of(heap_->find<Map>("default"), "the map").in_line_logs()->epochs();
}

void Workload::die_and_reopen() {
  // In place, each fence, declared write and ordered store is an operation.
  recorder_->inject(sim::Fault::killed, random_() % (lives_in_place() ? 100 : 12));
  try {
    for (int round = 0; !recorder_->has_killed(); ++round) {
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
  const Position seen = locate(heap, so_far, so_far.promises.back().durable);
  // In place, it may see a commit that was killed just before its last fence, and cannot fence for it.
  if (!lives_in_place()) promise(seen);
}

History Workload::history() const {
  const std::lock_guard guard(mutex_);
  return history_;
}

bool Workload::runs_on(Options::Engine engine) const {
  return options_.engine.value_or(Options::Engine::checkpoint) == engine;
}

bool Workload::has_epochs() const {
  return runs_on(Options::Engine::checkpoint) || runs_on(Options::Engine::incll);
}

bool Workload::lives_in_place() const { return detail::is_in_place(options_.engine); }

Position Workload::position() const {
  const std::lock_guard guard(mutex_);
  return position_;
}

void Workload::promise(const Position& durable, const std::function<void(Promise&)>& amend) {
  const std::lock_guard guard(mutex_);
  if (recorder_ && recorder_->has_killed()) return;
  Promise next = history_.promises.back();
  std::ranges::transform(next.durable, durable, next.durable.begin(), std::ranges::max);
  if (amend) amend(next);
  history_.promises.push_back(std::move(next));
  if (recorder_) recorder_->acknowledge(history_.promises.size() - 1);
}

}  // namespace perdure::testing
