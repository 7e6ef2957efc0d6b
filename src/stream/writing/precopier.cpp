#include "stream/writing/precopier.hpp"

#include <algorithm>
#include <array>

#include "base/checksum.hpp"

namespace perdure::stream {
namespace {

/// A snapshot waits for at most this much.
constexpr std::uint64_t step_blocks = 64;

/// A few words from the array's ends and between them. The first and last are often a fixed boundary.
std::uint64_t sample_of(Bytes memory) {
  constexpr std::size_t places = 16;
  constexpr std::size_t place_bytes = 16;
  if (memory.size() <= places * place_bytes) return checksum(memory);
  std::array<std::byte, places * place_bytes> words;
  for (std::size_t place = 0; place < places; ++place) {
    const std::size_t offset = (memory.size() - place_bytes) * place / (places - 1);
    std::memcpy(words.data() + place * place_bytes, memory.data() + offset, place_bytes);
  }
  return checksum(words);
}

}  // namespace

void Precopier::hint(std::string_view name) {
  const std::lock_guard lock(mutex_);
  hints_.emplace_back(name);
  wakes_.notify_one();
}

void Precopier::stop() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  wakes_.notify_one();
}

void Precopier::learn(Array& array, Clock::duration length, bool was_wrong) const {
  if (!guesses_) return;
  array.forecast.observe(sample_of(*array.memory), length);
  if (started_) array.forecast.end_iteration(length, was_wrong);
}

std::uint64_t Precopier::start_iteration() {
  last_length_ = elapsed();
  next_sample_ = *(started_ = Clock::now());
  hints_.clear();
  return std::exchange(written_bytes_, 0);
}

void Precopier::sample_all_if_due() {
  const Clock::time_point start = Clock::now();
  if (!guesses_ || !started_ || start < next_sample_) return;
  for (auto& [name, array] : arrays_.all()) {
    if (array.memory) array.forecast.observe(sample_of(*array.memory), start - *started_);
  }
  has_new_samples_ = true;
  // Often enough to place a change within a 64th of the iteration, but in a twentieth of the time at most.
  const Clock::time_point end = Clock::now();
  next_sample_ = end + std::max({Clock::duration(std::chrono::milliseconds(1)), 20 * (end - start),
                                 std::min(last_length_, 4 * (end - *started_)) / 64, (end - *started_) / 64});
}

void Precopier::write(Array& array, Batch& batch) {
  std::vector<Piece> pieces;
  arrays_.plan(array, batch, pieces);
  batch.reserve();
  for (const Piece& piece : pieces) {
    for (std::uint64_t from = 0; from < piece.run.blocks && !is_stopping_; from += step_blocks) {
      const std::uint64_t to = std::min(from + step_blocks, piece.run.blocks);
      const Bytes content = blocks_of(piece.content, from, to);
      batch.write({piece.run.part(piece.run.first_block + from, piece.run.first_block + to), content});
      written_bytes_ += content.size();
      sample_all_if_due();
    }
  }
}

void Precopier::run(detail::FunctionRef<Batch&()> open_batch) {
  const RacyReads racy;
  Batch* batch = nullptr;
  const auto write_early = [&](Array& array) {
    if (batch == nullptr) batch = &open_batch();
    write(array, *batch);
  };
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    std::vector<std::string> hints = std::exchange(hints_, {});
    lock.unlock();
    auto hint = hints.begin();
    for (; hint != hints.end() && !is_stopping_; ++hint) {
      const auto found = arrays_.all().find(*hint);
      if (found != arrays_.all().end() && found->second.memory) write_early(found->second);
    }
    sample_all_if_due();
    if (std::exchange(has_new_samples_, false)) {
      for (auto& [name, array] : arrays_.all()) {
        if (is_stopping_) break;
        if (array.memory && !array.is_planned && array.forecast.is_finished_at(elapsed())) write_early(array);
      }
    }
    if (batch != nullptr) std::exchange(batch, nullptr)->sink().settle();
    lock.lock();
    hints_.insert(hints_.begin(), hint, hints.end());
    const auto is_called = [&] { return is_stopping_ || !hints_.empty(); };
    if (guesses_ && started_) {
      wakes_.wait_until(lock, next_sample_, is_called);
    } else {
      wakes_.wait(lock, is_called);
    }
  }
}

}  // namespace perdure::stream
