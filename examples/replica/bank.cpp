// A bank that survives the loss of a machine. Start a member for each address, and then ask any of them:
//
//   peers=127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003
//   for n in 1 2 3; do replicated_bank member $peers 127.0.0.1:700$n bank$n.heap & done
//   replicated_bank ask $peers 'deposit alice 100'
//   replicated_bank ask $peers 'transfer alice bob 30'
//   replicated_bank ask $peers 'balance bob'

#include <perdure/map.hpp>
#include <perdure/replica.hpp>

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace replica = perdure::replica;

/// A request, parsed. `from` is empty for a deposit, and `to` for a balance.
struct Order {
  std::string from;
  std::string to;
  std::int64_t amount = 0;

  explicit Order(std::string_view text) {
    std::istringstream words{std::string(text)};
    std::string verb;
    words >> verb;
    const bool has_from = verb == "balance" || verb == "transfer";
    const bool has_to = verb == "deposit" || verb == "transfer";
    if (has_from) words >> from;
    if (has_to) words >> to >> amount;
    if (std::string extra; !(has_from || has_to) || !words || words >> extra)
      throw std::invalid_argument("say 'deposit TO AMOUNT', 'transfer FROM TO AMOUNT' or 'balance ACCOUNT'");
    if (has_to && amount <= 0) throw std::invalid_argument("an amount must be positive");
    if (from == to) throw std::invalid_argument("a transfer needs two accounts");
  }

  [[nodiscard]] bool is_read() const { return to.empty(); }
};

class Bank final : public replica::Service {
 public:
  [[nodiscard]] std::string_view name() const override { return "bank"; }

  void open(perdure::Heap& heap) override { balances_ = &heap.root<perdure::Map>("default"); }

  // It throws only before the first change. The two changes need no transaction: a crash keeps both or
  // neither, and no other request for these accounts runs meanwhile.
  void update(const replica::Request& request, std::string& reply) override {
    const Order order(request.bytes);
    if (order.is_read()) throw std::invalid_argument("that is a read");
    const std::int64_t received = balance(order.to);
    if (received > std::numeric_limits<std::int64_t>::max() - order.amount)
      throw std::invalid_argument(order.to + " cannot hold that much");
    if (!order.from.empty()) {
      const std::int64_t funds = balance(order.from);
      if (funds < order.amount)
        throw std::invalid_argument(order.from + " has only " + std::to_string(funds));
      balances_->put(order.from, std::to_string(funds - order.amount));
    }
    reply = std::to_string(received + order.amount);
    balances_->put(order.to, reply);
  }

  void read(const replica::Request& request, std::string& reply) override {
    const Order order(request.bytes);
    if (!order.is_read()) throw std::invalid_argument("that is an update");
    reply = std::to_string(balance(order.from));
  }

  [[nodiscard]] replica::Commuting commuting() const override { return replica::Commuting::by_keys; }

  // Two deposits to one account do not commute: the sum is the same in either order, but not the replies.
  void footprint(std::string_view request, replica::Footprint& accounts) const override {
    const Order order(request);
    if (order.is_read()) return accounts.reads(order.from);
    accounts.changes(order.to);
    if (!order.from.empty()) accounts.changes(order.from);
  }

  void digest(replica::Digest& contents) override {
    balances_->scan("", [&](std::string_view account, std::string_view amount) {
      contents.add({account, amount});
      return true;
    });
  }

 private:
  [[nodiscard]] std::int64_t balance(const std::string& account) const {
    return std::stoll(balances_->get(account).value_or("0"));
  }

  perdure::Map* balances_ = nullptr;
};

void run_member(const std::string& peers, const std::string& address, const std::string& heap) {
  // Blocked before the member starts its threads, so that the signals reach `sigwait`.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  replica::MemberOptions options;
  options.address = address;
  options.peers = replica::parse_addresses(peers);
  options.on_log = [](std::string_view line) { std::cerr << std::string(line) + '\n'; };
  options.on_stop = [] { kill(getpid(), SIGTERM); };

  Bank bank;
  auto member = replica::Member::start(heap, bank, options);
  int received = 0;
  sigwait(&stop_signals, &received);
  member.stop();
}

void ask(const std::string& peers, const std::string& request) {
  replica::ClientOptions options;
  options.members = replica::parse_addresses(peers);
  options.timeout = std::chrono::seconds(30);
  replica::Client client("bank", options);
  std::cout << (Order(request).is_read() ? client.read(request) : client.update(request)) << '\n';
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 4 && words[0] == "member") {
    run_member(words[1], words[2], words[3]);
  } else if (words.size() == 3 && words[0] == "ask") {
    ask(words[1], words[2]);
  } else {
    std::cerr << "usage: replicated_bank member PEERS ADDRESS HEAP\n"
                 "       replicated_bank ask PEERS REQUEST\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
