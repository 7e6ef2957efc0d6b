// What a transaction's body calls.

#include <perdure/transaction.hpp>

#include <algorithm>

#include "heap/core.hpp"
#include "heap/transactions/journal.hpp"

namespace perdure {
namespace {

using detail::Offset;

/// Visits the aligned words that a range touches, with the first byte and the number of bytes of each that
/// it covers, and how many bytes of the range come before.
template <class Visit>
void for_each_word(Offset offset, std::size_t size_bytes, Visit visit) {
  for (std::size_t done = 0; done < size_bytes;) {
    const std::size_t first = (offset + done) % word_bytes;
    const std::size_t count = std::min(word_bytes - first, size_bytes - done);
    visit(offset + done - first, first, count, done);
    done += count;
  }
}

}  // namespace

void Transaction::lock(mutex& guard) { journal_.lock(guard); }

std::uint64_t Transaction::read_word(const void* place) {
  const Offset offset = journal_.offset_of(place);
  if (!journal_.is_in_heap(offset)) [[unlikely]] {
    return load_unaligned<std::uint64_t>(place);
  }
  return journal_.read(offset);
}

void Transaction::read_bytes(const void* place, void* into, std::size_t size_bytes) {
  if (size_bytes == 0) return;
  const Offset offset = journal_.offset_of(place);
  if (!is_buffered_ || !journal_.is_in_heap(offset)) {
    std::memmove(into, place, size_bytes);
    return;
  }
  for_each_word(offset, size_bytes, [&](Offset word, std::size_t first, std::size_t count, std::size_t done) {
    const std::uint64_t value = journal_.read(word) >> (8 * first);
    std::memcpy(static_cast<std::byte*>(into) + done, &value, count);
  });
}

void Transaction::write_bytes(void* place, const void* from, std::size_t size_bytes) {
  if (size_bytes == 0) return;
  const Offset offset = journal_.offset_of(place);
  if (!is_buffered_ || !journal_.is_in_heap(offset)) {
    will_write(place, size_bytes);
    std::memmove(place, from, size_bytes);
    return;
  }
  for_each_word(offset, size_bytes, [&](Offset word, std::size_t first, std::size_t count, std::size_t done) {
    std::uint64_t value = 0;
    std::memcpy(&value, static_cast<const std::byte*>(from) + done, count);
    journal_.write(word, value << (8 * first), UINT64_MAX >> (64 - 8 * count) << (8 * first));
  });
}

}  // namespace perdure
