#include "cluster/traffic.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;

class RandomClient {
 public:
  RandomClient(RequestHistory& history, replica::ClientOptions options, std::uint64_t seed)
      : history_(history), options_(std::move(options)), dice_(seed) {}

  void run_until(const std::atomic<bool>& is_stopping, std::chrono::microseconds longest_rest) {
    while (!is_stopping) {
      // A new client asks another member first, which may be a leader that does not know of its successor.
      if (!client_ || (!client_->is_in_doubt() && dice_.one_in(40))) reconnect();
      run_burst();
      std::this_thread::sleep_for(longest_rest * dice_.below(100) / 100);
    }
  }

 private:
  using enum MapRequest::Verb;

  void reconnect() {
    std::vector<std::string>& members = options_.members;
    std::swap(members.front(), members[dice_.below(members.size())]);
    client_.emplace(history_, options_);
  }

  /// The keys move on, since the checker's memory grows with the square of one key's requests.
  std::string contended_key() { return format_text("hot{}.{}", history_.answered / 4000, dice_.below(4)); }

  MapRequest choose_request() {
    const std::string key = contended_key();
    const std::size_t roll = dice_.below(10);
    if (roll < 3) return {get, key};
    if (roll < 4) return {erase, key};
    if (roll < 6) return {put, "once" + history_.new_value(), history_.new_value()};
    const std::string value = history_.new_value(dice_.below(4000));
    if (roll < 7) return {put, key, value};
    return {cas, key, value, last_seen_.try_emplace(key, no_value).first->second};
  }

  void run_burst() {
    std::vector<MapRequest> requests(dice_.one_in(4) ? 2 + dice_.below(3) : 1);
    // Each update without an answer doubles the checker's search, so an outage is probed with reads.
    for (MapRequest& request : requests)
      request = is_in_outage_ ? MapRequest{get, contended_key()} : choose_request();
    const std::vector<std::optional<std::string>> results = client_->run_all(requests);
    is_in_outage_ = !results.back();
    for (std::size_t index = 0; index < requests.size(); ++index) {
      if (results[index]) learn(requests[index], *results[index]);
    }
  }

  void learn(const MapRequest& request, const std::string& result) {
    if (request.verb == get) last_seen_[request.key] = result;
    if (request.verb == erase) last_seen_[request.key] = no_value;
    if (request.verb == put || (request.verb == cas && result == "true"))
      last_seen_[request.key] = request.value;
  }

  RequestHistory& history_;
  replica::ClientOptions options_;
  Dice dice_;
  std::optional<RecordingClient> client_;
  std::map<std::string, std::string> last_seen_;
  bool is_in_outage_ = false;
};

}  // namespace

Traffic::Traffic(RequestHistory& history, const replica::ClientOptions& options, Dice& dice,
                 std::chrono::microseconds longest_rest) {
  // The impatient give up on requests that may yet take effect. The patient retry them with the next leader.
  for (const std::chrono::milliseconds timeout : {150ms, 400ms, 3000ms, 3000ms}) {
    replica::ClientOptions own = options;
    own.timeout = timeout;
    clients_.push_back(
        std::async(std::launch::async, [this, &history, own, longest_rest, seed = dice.next()] {
          RandomClient(history, own, seed).run_until(is_stopping_, longest_rest);
        }));
  }
}

void Traffic::check() {
  for (const std::shared_future<void>& client : clients_) {
    if (client.wait_for(0s) == std::future_status::ready) client.get();
  }
}

void Traffic::stop() {
  is_stopping_ = true;
  for (const std::shared_future<void>& client : clients_) client.get();
}

}  // namespace perdure::testing
