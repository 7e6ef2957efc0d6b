#include "servers/console.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "harness/clock.hpp"

namespace perdure::bench {
namespace {

/// The rest of the line that has `label`.
std::string text_after(std::string_view label, std::string_view reply) {
  const std::size_t start = reply.find(label);
  if (start == std::string_view::npos)
    throw std::runtime_error(fmt::format("the server reports no '{}'", label));
  reply.remove_prefix(start + label.size());
  return std::string(reply.substr(0, reply.find('\r')));
}

std::uint64_t number_after(std::string_view label, std::string_view reply) {
  return std::stoull(text_after(label, reply));
}

}  // namespace

std::string Console::version() {
  if (protocol_ == Protocol::redis) return text_after("redis_version:", ask("INFO server\r\n", "\r\n\r\n"));
  return text_after("VERSION ", ask("version\r\n", "\r\n"));
}

std::uint64_t Console::item_count() {
  if (protocol_ == Protocol::redis) return number_after(":", ask("DBSIZE\r\n", "\r\n"));
  return number_after("STAT curr_items ", ask("stats\r\n", "END\r\n"));
}

LogState Console::log_state() {
  const std::string stats = ask("stats\r\n", "END\r\n");
  return {.folds = number_after("STAT perdure_folds ", stats),
          .log_bytes = number_after("STAT perdure_log_bytes ", stats),
          .lag_seconds = static_cast<double>(number_after("STAT perdure_lag_us ", stats)) * 1e-6};
}

bool Console::try_hit(std::uint64_t key, ValueSizes sizes) {
  const Codec codec(protocol_, sizes);
  const Operation get{.kind = Operation::Kind::get, .key = key};
  std::string request;
  codec.append_request(get, request);
  std::string reply = ask(request, "\r\n");
  if (protocol_ == Protocol::redis && reply.starts_with("-LOADING")) return false;
  while (codec.check_reply(get, reply) == 0) receive_more(reply);
  return true;
}

void Console::rewrite_redis_log() {
  const std::string reply = ask("BGREWRITEAOF\r\n", "\r\n");
  if (!reply.starts_with('+')) throw std::runtime_error("Redis does not rewrite its log: " + reply);
  std::string state;
  do {
    sleep_seconds(0.02);
    state = ask("INFO persistence\r\n", "\r\n\r\n");
  } while (number_after("aof_rewrite_in_progress:", state) + number_after("aof_rewrite_scheduled:", state) >
           0);
  if (text_after("aof_last_bgrewrite_status:", state) != "ok") {
    throw std::runtime_error("Redis failed to rewrite its log");
  }
}

std::string Console::ask(std::string_view request, std::string_view ending) {
  socket_.send_all(request);
  std::string reply;
  while (!reply.ends_with(ending)) receive_more(reply);
  return reply;
}

void Console::receive_more(std::string& reply) {
  std::array<char, 8192> buffer{};
  reply.append(buffer.data(), socket_.receive_some(buffer));
}

}  // namespace perdure::bench
