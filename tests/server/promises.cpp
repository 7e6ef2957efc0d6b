#include "server/promises.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>
#include <utility>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

constexpr unsigned keys_per_writer = 6;

std::string key_of(std::uint64_t writer, std::uint64_t number) {
  return format_text("key-{}-{}", writer % Promises::writer_count, number % keys_per_writer);
}

struct Write {
  std::string request;
  std::string reply;
  Promises::Value result;
};

/// `data` is new, so no value comes twice.
Write choose_write(std::mt19937_64& random, const std::string& key, const Promises::Value& old,
                   const std::string& data) {
  const auto store = [&](std::string_view verb) {
    return format_text("{} {} 0 0 {}\r\n{}\r\n", verb, key, data.size(), data);
  };
  const std::uint64_t choice = random() % 6;
  if (choice == 0) return {format_text("ms {} {} q\r\n{}\r\nmn\r\n", key, data.size(), data), "MN\r\n", data};
  if (!old) return {store("add"), "STORED\r\n", data};
  if (choice == 1) return {format_text("delete {}\r\n", key), "DELETED\r\n", std::nullopt};
  if (choice == 2) return {format_text("md {} q\r\nmn\r\n", key), "MN\r\n", std::nullopt};
  if (choice == 3) return {store("append"), "STORED\r\n", *old + data};
  return {store("set"), "STORED\r\n", data};
}

}  // namespace

void Promises::run_writer(Client client, unsigned writer, std::uint64_t seed, std::uint64_t batch_count) {
  std::mt19937_64 random(seed * writer_count + writer);
  for (std::uint64_t batch = 0; batch < batch_count; ++batch) {
    std::string requests;
    std::vector<std::pair<Event, std::string>> expected;
    for (std::uint64_t left = 1 + random() % 3; left != 0; --left) {
      const std::string key = key_of(writer, random());
      const std::string data = std::to_string(random()) + std::string(random() % 700, '.');
      Write write = choose_write(random, key, latest(key), data);
      requests += write.request;
      expected.emplace_back(Event{key, issue(key, std::move(write.result)), true}, write.reply);
    }
    if (!client.send(requests)) return;
    for (const auto& [event, reply] : expected) {
      const std::string received = client.read_bytes(reply.size());
      if (received.size() < reply.size()) return;
      ASSERT_EQ(received, reply);
      promise(event.key, event.version);
    }
    const std::uint64_t other_writer = random();
    watch(client, key_of(other_writer, random()));
  }
}

void Promises::watch(Client& client, const std::string& key) {
  std::unique_lock lock(mutex_);
  const History& history = histories_[key];
  const auto known = static_cast<std::ptrdiff_t>(history.promised);
  lock.unlock();
  Value seen;
  try {
    seen = client.get(key);
  } catch (const std::runtime_error&) {
    return;  // The server has gone, which the next write will find.
  }
  lock.lock();
  const auto found = std::find(history.versions.begin() + known, history.versions.end(), seen);
  ASSERT_NE(found, history.versions.end()) << key << " went back in time";
  const auto version = static_cast<std::size_t>(found - history.versions.begin());
  lock.unlock();
  promise(key, version);
}

Promises::Value Promises::latest(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return histories_[key].versions.back();
}

std::size_t Promises::issue(const std::string& key, Value value) {
  const std::lock_guard lock(mutex_);
  std::vector<Value>& versions = histories_[key].versions;
  versions.push_back(std::move(value));
  add({key, versions.size() - 1, false});
  return versions.size() - 1;
}

void Promises::promise(const std::string& key, std::size_t version) {
  const std::lock_guard lock(mutex_);
  histories_[key].promised = std::max(histories_[key].promised, version);
  add({key, version, true});
}

void Promises::add(Event event) {
  events_.push_back(std::move(event));
  on_event_(events_.size());
}

std::uint64_t Promises::event_count() const {
  const std::lock_guard lock(mutex_);
  return events_.size();
}

std::optional<std::string> Promises::find_broken(std::uint64_t event_count, const Lookup& lookup) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, history] : histories_) {
    std::size_t promised = 0;
    std::size_t sent = 0;
    for (const Event& event : std::span(events_).first(event_count)) {
      std::size_t& highest = event.is_promise ? promised : sent;
      if (event.key == key) highest = std::max(highest, event.version);
    }
    const auto allowed = std::span(history.versions).subspan(promised, sent - promised + 1);
    if (const Value found = lookup(key); std::ranges::find(allowed, found) == allowed.end()) {
      return format_text("{} is {}, and none of its versions {} to {}", key,
                         found ? found->substr(0, 20) : "absent", promised, sent);
    }
  }
  return std::nullopt;
}

}  // namespace perdure::testing
