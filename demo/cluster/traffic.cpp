#include "traffic.hpp"

#include <perdure/replica/map.hpp>

#include <algorithm>
#include <numeric>
#include <string>

namespace demo {
namespace {

using perdure::replica::ClientOptions;
using perdure::replica::MapClient;

std::string key_of(unsigned writer, std::uint64_t number) {
  return std::to_string(writer) + "/" + std::to_string(number);
}

std::string value_of(unsigned writer, std::uint64_t number) { return "value " + key_of(writer, number); }

}  // namespace

Traffic::Traffic(const ClientOptions& options) {
  for (unsigned index = 0; index < writer_count; ++index) {
    Writer& writer = writers_[index];
    writer.thread = std::jthread([&writer, index, options](const std::stop_token& stop) {
      try {
        for (MapClient map(options); !stop.stop_requested(); ++writer.acknowledged) {
          map.put(key_of(index, writer.acknowledged), value_of(index, writer.acknowledged));
        }
      } catch (...) {
        writer.failure = std::current_exception();
        writer.has_failed = true;
      }
    });
  }
}

Traffic::Counts Traffic::acknowledged() const {
  Counts counts{};
  for (unsigned index = 0; index < writer_count; ++index) {
    if (writers_[index].has_failed) std::rethrow_exception(writers_[index].failure);
    counts[index] = writers_[index].acknowledged;
  }
  return counts;
}

Traffic::Counts Traffic::stop() {
  for (Writer& writer : writers_) writer.thread.request_stop();
  for (Writer& writer : writers_) writer.thread.join();
  return acknowledged();
}

std::uint64_t total_of(const Traffic::Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

std::uint64_t count_lost(const ClientOptions& options, const Traffic::Counts& counts) {
  constexpr std::uint64_t reads_in_flight = 1000;
  MapClient map(options);
  std::uint64_t lost = 0;
  for (unsigned writer = 0; writer < Traffic::writer_count; ++writer) {
    for (std::uint64_t first = 0; first < counts[writer]; first += reads_in_flight) {
      const std::uint64_t end = std::min(first + reads_in_flight, counts[writer]);
      for (std::uint64_t number = first; number < end; ++number) map.send_get(key_of(writer, number));
      for (std::uint64_t number = first; number < end; ++number) {
        if (map.receive().value != value_of(writer, number)) ++lost;
      }
    }
  }
  return lost;
}

}  // namespace demo
