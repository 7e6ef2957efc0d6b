#include "replica/consensus/message_check.hpp"

#include <array>

#include "base/codec.hpp"
#include "replica/consensus/libraft.hpp"

namespace perdure::replica {
namespace {

constexpr std::uint64_t max_header_bytes = 64 * mib;
constexpr std::uint64_t max_entry_bytes = 16 * mib;
constexpr std::uint64_t max_payload_bytes = 4 * gib;
constexpr std::uint64_t max_snapshot_bytes = kib;
/// By type.
constexpr std::array<std::uint64_t, 7> least_header_bytes = {0, 40, 24, 40, 24, 48, 24};

std::uint64_t entries_bytes(Decoder header) {
  header.raw(4 * word_bytes);
  std::uint64_t total_bytes = 0;
  for (std::uint64_t count = header.word(); count != 0; --count) {
    header.word();
    const auto type = header.value<std::uint32_t>() & 0xffU;
    const auto size_bytes = header.value<std::uint32_t>();
    const bool is_known = type == RAFT_COMMAND || type == RAFT_BARRIER || type == RAFT_CHANGE;
    if (!is_known || size_bytes == 0 || size_bytes % word_bytes != 0 || size_bytes > max_entry_bytes) {
      header.refuse();
    }
    total_bytes += size_bytes;
  }
  if (total_bytes > max_payload_bytes) header.refuse();
  return total_bytes;
}

std::uint64_t snapshot_bytes(Decoder header) {
  header.raw(4 * word_bytes);
  Decoder members(header.raw(header.word()), "a message");
  members.raw(1);
  for (std::uint64_t count = members.word(); count != 0; --count) {
    members.word();
    while (members.value<char>() != '\0') continue;
    members.raw(1);
  }
  const std::uint64_t size_bytes = header.word();
  if (size_bytes == 0 || size_bytes > max_snapshot_bytes) header.refuse();
  return size_bytes;
}

}  // namespace

bool MessageCheck::accepts(Bytes read) {
  if (read.size() > part_bytes_ - seen_bytes_) return false;
  const Bytes whole(read.data() - seen_bytes_, seen_bytes_ + read.size());
  seen_bytes_ = whole.size();
  if (seen_bytes_ < part_bytes_) return true;
  if (part_ == Part::preamble) return accepts_preamble(whole);
  std::uint64_t payload_bytes = 0;
  try {
    if (part_ == Part::header && type_ == append_entries_type)
      payload_bytes = entries_bytes({whole, "a message"});
    if (part_ == Part::header && type_ == install_snapshot_type)
      payload_bytes = snapshot_bytes({whole, "a message"});
  } catch (const Error&) {
    return false;
  }
  expect(payload_bytes == 0 ? Part::preamble : Part::payload,
         payload_bytes == 0 ? preamble_bytes : payload_bytes);
  return true;
}

bool MessageCheck::accepts_preamble(Bytes preamble) {
  type_ = static_cast<std::uint8_t>(preamble[0]);
  const auto header_bytes = load_unaligned<std::uint64_t>(preamble.data() + word_bytes);
  expect(Part::header, header_bytes);
  return type_ != 0 && type_ < least_header_bytes.size() && header_bytes >= least_header_bytes.at(type_) &&
         header_bytes <= max_header_bytes;
}

void MessageCheck::expect(Part part, std::uint64_t size_bytes) {
  part_ = part;
  part_bytes_ = size_bytes;
  seen_bytes_ = 0;
}

}  // namespace perdure::replica
