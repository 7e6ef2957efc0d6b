#include "cluster/steady_writer.hpp"

#include <perdure/replica/map.hpp>

#include "cluster/item_text.hpp"
#include "harness/clock.hpp"

namespace perdure::bench {
namespace {

constexpr std::size_t max_overdue_batch = 512;

}  // namespace

SteadyWriter::SteadyWriter(const replica::ClientOptions& options, std::uint64_t keys, unsigned value_bytes,
                           double writes_per_s, std::uint64_t seed) {
  latencies_ms_ = std::async(std::launch::async, [=, this] {
    replica::MapClient client(options);
    ItemText items(value_bytes);
    KeySpace key_space(keys);
    OperationStream stream(key_space, updates_only, Distribution::uniform, seed);
    const auto due_seconds = [&](std::size_t write) { return static_cast<double>(write) / writes_per_s; };
    std::vector<double> latencies_ms;
    std::vector<std::uint64_t> batch;
    const Stopwatch watch;
    do {
      sleep_seconds(due_seconds(latencies_ms.size()) - watch.seconds());
      batch.clear();
      do {
        const Operation put = stream.next();
        client.send_put(items.key(put.key), items.value(put.key, put.argument));
        batch.push_back(put.key);
      } while (batch.size() < max_overdue_batch &&
               due_seconds(latencies_ms.size() + batch.size()) <= watch.seconds());
      for (const std::uint64_t key : batch) {
        if (const bool was_absent = client.receive().result; was_absent) throw_wrong_answer("put", key);
        latencies_ms.push_back((watch.seconds() - due_seconds(latencies_ms.size())) * 1000);
      }
    } while (!stop_);
    return latencies_ms;
  });
}

std::vector<double> SteadyWriter::finish() {
  stop_ = true;
  return latencies_ms_.get();
}

}  // namespace perdure::bench
