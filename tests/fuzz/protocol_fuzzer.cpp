// Sends the input to two sessions: whole to one, and in pieces to one whose store is often busy. Both must
// give the same replies and end with the same items. `Conversation` checks bounds and progress at each step.

#include <string>
#include <string_view>

#include "fuzz/support/input.hpp"
#include "protocol/support/conversation.hpp"
#include "protocol/support/packets.hpp"

namespace perdure::fuzz {
namespace {

using server::Admission;
using testing::Conversation;

/// Short inputs could never reach the limits, so the byte 0xfe stands for many copies of the two before it.
std::string stretch(std::string_view input) {
  constexpr std::size_t max_script_bytes = 160 * kib;
  std::string script;
  std::size_t copies = 130;
  for (const char byte : input) {
    if (byte != '\xfe' || script.size() < 2 || script.size() + 2 * copies > max_script_bytes) {
      script += byte;
      continue;
    }
    const std::string pair = script.substr(script.size() - 2);
    for (std::size_t count = 0; count < copies; ++count) script += pair;
    copies *= 16;
  }
  return script;
}

void converse(std::uint8_t choices, const std::string& script) {
  Conversation whole;
  Conversation split;
  for (Conversation* conversation : {&whole, &split}) {
    conversation->host.given.max_item_bytes = kib;
    conversation->host.given.allows_shutdown = true;
    conversation->store.is_full = choices % 8 == 5;
  }
  const Admission admission = choices % 8 == 6 ? Admission::refused : Admission::granted;
  whole.store.admission = admission;
  const std::string expected = whole.send(script);
  if (script.starts_with('\x80')) testing::parse_responses(expected);

  const std::size_t piece_bytes = 1 + choices / 8 + script.size() / 512;
  std::string output;
  for (std::size_t at = 0; at < script.size(); at += piece_bytes) {
    split.store.admission = Admission::busy;
    output += split.send(std::string_view(script).substr(at, piece_bytes));
    split.store.admission = admission;
    output += split.send("");
  }
  require(output == expected, "replies do not depend on pieces or retries");
  require(split.is_closed() == whole.is_closed(), "nor does closing");
  require(split.store.contents() == whole.store.contents(), "nor do the items");
  require(split.counts() == whole.counts(), "nor do the counters");
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string script(reinterpret_cast<const char*>(data) + 1, size - 1);
  // Stretched scripts are slow, so only a few first bytes ask for one.
  perdure::fuzz::converse(data[0], data[0] >= 0xfc ? perdure::fuzz::stretch(script) : script);
  return 0;
}
