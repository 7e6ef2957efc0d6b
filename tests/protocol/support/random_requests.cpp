#include "protocol/support/random_requests.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/bytes.hpp"
#include "base/format.hpp"

namespace perdure::testing {

std::string RandomRequests::one_of(std::initializer_list<std::string_view> choices) {
  return std::string(choices.begin()[below(choices.size())]);
}

std::string RandomRequests::key() {
  return one_in(20) ? std::string(250, 'k') : one_of({"a", "b", "key:3", "caf\xc3\xa9", "\x01\t"});
}

std::string RandomRequests::value(std::size_t key_bytes) {
  if (has_large_values && one_in(60)) return std::string(mib - 66 - key_bytes + below(10), 'x');
  if (one_in(2)) return std::to_string(number());
  return one_of({"", "word", "two\r\nlines", " 7", "12 monkeys", "+3", "007", "18446744073709551616"});
}

// From 2^63 on, memcached looks for a minus sign beyond the end of a number, in whatever its memory held.
std::uint64_t RandomRequests::number() {
  return one_in(8) ? UINT32_MAX - below(3) : below(one_in(2) ? 12 : 1200);
}

std::uint32_t RandomRequests::client_flags() { return one_in(2) ? 0 : static_cast<std::uint32_t>(number()); }

std::int64_t RandomRequests::expiry() {
  constexpr std::int64_t thirty_days = 2'592'000;
  if (one_in(12)) return one_in(2) ? -1 : thirty_days + 1;
  return std::array<std::int64_t, 6>{0, 0, 2000, 8000, thirty_days, now_ + 50'000}[below(6)];
}

std::uint64_t RandomRequests::cas_near(const std::string& item) {
  const std::uint64_t cas = cas_of_(item);
  return std::array<std::uint64_t, 6>{cas, cas, cas, cas - 1, cas + 1, 0}[below(6)];
}

std::string RandomRequests::classic() {
  const std::string name = key();
  const std::string end = one_in(6) ? " noreply\r\n" : one_of({"\r\n", "\r\n", "\n", "  \r\n"});
  switch (below(10)) {
    case 0:
    case 1: {
      std::string line = one_of({"get ", "gets "});
      if (one_in(3)) line = one_of({"gat ", "gats "}) + std::to_string(expiry()) + " ";
      for (std::uint64_t count = one_in(30) ? 40 : below(3); count != 0; --count) line += key() + " ";
      return line + name + "\r\n";
    }
    case 2:
      return "delete " + name + one_of({"", "", " 0"}) + end;
    case 3:
    case 4:
      return one_of({"incr ", "decr "}) + name + " " + std::to_string(number()) + end;
    case 5:
      if (one_in(10)) return one_of({"flush_all", "flush_all 0", "flush_all -1", "verbosity 0"}) + end;
      return format_text("touch {} {}{}", name, expiry(), end);
    default:
      const std::string command = one_of({"set", "set", "add", "replace", "append", "prepend", "cas"});
      const std::string data = value(name.size());
      std::string line = format_text("{} {} {} {} {}", command, name, client_flags(), expiry(), data.size());
      if (command == "cas") line += " " + std::to_string(cas_near(name));
      return line + end + data + "\r\n";
  }
}

std::string RandomRequests::meta_flags(std::string letters, std::string_view modes, const std::string& item) {
  std::shuffle(letters.begin(), letters.end(), random_);
  std::string flags;
  for (const char letter : letters) {
    if (!one_in(3)) continue;
    flags += {' ', letter};
    if (letter == 'T' || letter == 'N') flags += std::to_string(expiry());
    if (letter == 'R') flags += one_of({"0", "1000", "5000", "100000"});
    if (letter == 'C') flags += std::to_string(cas_near(item));
    if (letter == 'D' || letter == 'J') flags += std::to_string(number());
    if (letter == 'F') flags += std::to_string(client_flags());
    if (letter == 'O') flags += std::string(below(32), 'o');
    if (letter == 'M') flags += modes[below(modes.size())];
  }
  return flags;
}

std::string RandomRequests::meta() {
  const bool is_encoded = one_in(6);
  const std::string name = is_encoded ? one_of({"AAEC", "IAo=", "/w=="}) : key();
  const std::string encoding = is_encoded ? " b" : "";
  const std::string item = name + encoding;
  // Whether memcached encodes an item's key depends on the command that stored it last.
  const std::string item_key = is_encoded ? "" : "k";
  switch (below(10)) {
    case 0:
      return is_encoded ? "mn\r\n" : "me " + item + "\r\n";
    case 1:
      return "md " + item + meta_flags("CIkOqT", "", item) + "\r\n";
    case 2:
    case 3: {
      // memcached forgets the new expiry if the number gains a digit, so the item must live to get another.
      std::string flags = meta_flags("CNJDMqtcvO" + item_key, "I+D-", item);
      if (one_in(3)) flags = (one_in(2) ? " T2000" + flags : flags + " T0") + "\r\nmg " + item + " T8000 u";
      return "ma " + item + flags + "\r\n";
    }
    case 4:
    case 5:
    case 6:
      return "mg " + item + meta_flags("cfhlOqstuvNRTP" + item_key, "", item) + "\r\n";
    default:
      const std::string data = value(name.size());
      return format_text("ms {} {}{}{}\r\n{}\r\n", name, data.size(), encoding,
                         meta_flags("cCFIkOqTM", "EAPRS", item), data);
  }
}

std::string RandomRequests::bad_word() {
  if (one_in(8)) return std::string(251 + below(3), 'L');
  if (one_in(30)) return std::string("a\0b", 3);
  return one_of({"-1",
                 "-0",
                 "+0",
                 "0x",
                 "0\t",
                 "x",
                 "noreply",
                 "2147483648",
                 "4294967295",
                 "4294967296",
                 "18446744073709551615",
                 "18446744073709551616",
                 "-9223372036854775809",
                 "T",
                 "Tx",
                 "N-",
                 "Rx",
                 "Cx",
                 "Fx",
                 "D-1",
                 "Jx",
                 "M",
                 "MX",
                 "MAB",
                 "v",
                 "q",
                 "z",
                 "\xff",
                 "\r",
                 "q q q q q q q q q q q q q q q q q"});
}

std::string RandomRequests::bad_text() {
  // Short data and no CAS values, so that no damage can turn a number into a length that is plausible.
  const std::string line = one_of({"set a 0 0 2",
                                   "add b 0 0 2 noreply",
                                   "append a 0 0 1",
                                   "replace a 0 0 3",
                                   "cas a 0 0 2 0",
                                   "get a b",
                                   "gets a",
                                   "gat 0 a",
                                   "gats 0",
                                   "delete a",
                                   "delete b 0 noreply",
                                   "incr a 0",
                                   "decr b 0",
                                   "touch a 0",
                                   "mg a v f",
                                   "ms a 2 T0",
                                   "ms b 3 q",
                                   "md a q",
                                   "ma a v",
                                   "me a",
                                   "mn",
                                   "mx a",
                                   "GET a",
                                   "",
                                   "bogus",
                                   "flush_all x x"});
  std::vector<std::string> words;
  for (std::size_t at = 0; at < line.size(); at += words.back().size() + 1) {
    words.push_back(line.substr(at, line.find(' ', at) - at));
  }
  for (std::uint64_t count = below(3); count != 0 && words.size() > 1; --count) {
    const auto at = words.begin() + 1 + static_cast<std::ptrdiff_t>(below(words.size() - 1));
    if (one_in(4)) {
      words.erase(at);
    } else if (one_in(2)) {
      words.insert(at + 1, bad_word());
    } else {
      *at = bad_word();
    }
  }
  std::string request;
  for (const std::string& word : words) request += word + " ";
  request += "\r\n12\r\n\r\n";
  // memcached fetches the keys before one that is too long, though it does not send them.
  if (request.starts_with('g') && request.size() > 250) request += "delete a noreply\r\ndelete b noreply\r\n";
  return request;
}

Packet RandomRequests::binary() {
  using enum Opcode;
  const auto pick = [&](std::initializer_list<Opcode> opcodes) {
    return opcodes.begin()[below(opcodes.size())];
  };
  // The protocol has no negative expiry.
  const auto seconds = static_cast<std::uint32_t>(std::max<std::int64_t>(expiry(), 0));
  Packet packet{.key = key(), .opaque = static_cast<std::uint32_t>(below(1U << 31))};
  if (one_in(4)) packet.cas = cas_near(packet.key);
  switch (below(10)) {
    case 0:
    case 1:
      packet.opcode = pick({get, getq, getk, getkq});
      break;
    case 2:
      packet.opcode = pick({touch, gat, gatq, gatk, gatkq});
      packet.extras = big_endian(seconds, 4);
      break;
    case 3:
      packet.opcode = one_in(10) ? pick({noop, flush, flushq, sasl_list}) : pick({erase, eraseq});
      if (packet.opcode != erase && packet.opcode != eraseq) packet.key.clear();
      break;
    case 4:
    case 5:
      packet.opcode = pick({increment, incrementq, decrement, decrementq});
      packet.extras = number_extras(number(), number(), one_in(3) ? ~0U : seconds);
      break;
    case 6:
      packet.opcode = pick({append, appendq, prepend, prependq});
      packet.value = value(packet.key.size());
      break;
    default:
      packet.opcode = pick({set, setq, set, add, addq, replace, replaceq});
      packet.extras = item_extras(client_flags(), seconds);
      packet.value = value(packet.key.size());
  }
  return packet;
}

std::string RandomRequests::bad_binary() {
  Packet packet = binary();
  packet.value.resize(std::min<std::size_t>(packet.value.size(), 30));
  switch (below(7)) {
    case 0:
      return Packet{.opcode = static_cast<Opcode>(0x25 + below(0xdb))}.bytes();
    case 1:
      return Packet{.opcode = Opcode::sasl_auth, .key = "PLAIN", .value = "secret"}.bytes();
    case 2:
      return "\x81" + packet.bytes().substr(1);
    case 3:
      packet.key = one_in(2) ? "" : std::string(251, 'L');
      return packet.bytes();
    case 4:
      packet.extras += 'e';
      return packet.bytes();
    case 5:
      return Packet{.opcode = one_in(2) ? Opcode::get : Opcode::noop, .key = "a", .value = "v"}.bytes();
    default:
      packet.key += 'k';
      return packet.bytes(static_cast<std::uint32_t>(packet.extras.size() + packet.key.size() - 1));
  }
}

}  // namespace perdure::testing
