#include "memcached/witness.hpp"

#include <algorithm>
#include <cstdlib>

namespace perdure::testing {
namespace {

std::string thousands(std::int64_t seconds) {
  if (seconds == -1) return "never";
  // memcached's count wraps around for an item that has just been made to expire, and `me` negates it.
  if (seconds > INT32_MAX) return "0";
  return std::to_string((std::abs(seconds) + 500) / 1000);
}

}  // namespace

std::string Witness::ask_text(std::string_view requests) {
  constexpr std::string_view last_reply = "EN kover-and-out\r\n";
  text_.send(std::string(requests) + "mg over-and-out k\r\n");
  const std::string replies = text_.read_until(last_reply);
  std::string normal;
  for (std::string_view rest = replies; !rest.empty() && rest != last_reply;) {
    const std::string_view line = rest.substr(0, rest.find("\r\n"));
    normal += normal_line(line) + "\r\n";
    rest.remove_prefix(std::min(rest.size(), line.size() + 2));
  }
  if (replies.ends_with(last_reply)) return normal;
  text_ = Client(port_);
  return normal + "(closed)";
}

std::vector<Packet> Witness::ask_binary(std::string_view requests) {
  const Packet last = {.opcode = Opcode::noop, .opaque = UINT32_MAX};
  binary_.send(std::string(requests) + last.bytes());
  std::vector<Packet> replies;
  while (replies.empty() || replies.back() != last) {
    const std::string header = binary_.read_bytes(header_size);
    if (header.empty()) {
      binary_ = connect_binary();
      break;
    }
    replies.push_back(parse_responses(header + binary_.read_bytes(body_size_of(header))).at(0));
    replies.back().cas = rank_of(replies.back().cas);
  }
  return replies;
}

std::uint64_t Witness::cas_of(const std::string& item) {
  constexpr std::string_view label = " cas=";
  const std::string line = text_.ask("me " + item);
  return line == "EN" ? 1000 : std::stoull(line.substr(line.rfind(label) + label.size()));
}

Client Witness::connect_binary() const {
  Client client(port_);
  // The first packet settles the protocol.
  client.send(Packet{.opcode = Opcode::noop}.bytes());
  client.read_bytes(header_size);
  return client;
}

std::uint64_t Witness::rank_of(std::uint64_t cas) { return ranks_.emplace(cas, ranks_.size()).first->second; }

std::string Witness::normal_line(std::string_view line) {
  if (line.starts_with("VALUE ") && std::ranges::count(line, ' ') == 4) {
    const std::size_t last_word = line.rfind(' ') + 1;
    return std::string(line.substr(0, last_word)) + normal_field("c" + std::string(line.substr(last_word)));
  }
  const std::string_view code = line.substr(0, 3);
  if (code != "VA " && code != "HD " && code != "ME ") return std::string(line);
  std::string normal;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find(' '));
    normal += normal_field(word) + " ";
    line.remove_prefix(std::min(line.size(), word.size() + 1));
  }
  return normal;
}

std::string Witness::normal_field(std::string_view word) {
  const std::size_t number_at = word.find_first_of("-0123456789");
  if (number_at == std::string_view::npos) return std::string(word);
  std::string name(word.substr(0, number_at));
  const std::string number(word.substr(number_at));
  if (name == "c" || name == "cas=") return name + std::to_string(rank_of(std::stoull(number)));
  if (name == "t" || name == "exp=") return name + thousands(std::stoll(number));
  if (name == "l" || name == "la=" || name == "cls=") return name;
  return name + number;
}

}  // namespace perdure::testing
