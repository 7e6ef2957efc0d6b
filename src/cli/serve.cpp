#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/support/daemon.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/member_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/server_arguments.hpp"
#ifdef PERDURE_HAS_SERVER
#include "server/server.hpp"
#endif
#ifdef PERDURE_HAS_REPLICA
#include "server/replicated/replicated_server.hpp"
#endif

namespace perdure::cli {
namespace {

class Serve final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    server_.declare(arguments);
    member_.declare(arguments);
    arguments.option("--reads", "KIND", reads_,
                     "With --raft: linearizable (the default), or stale: from this member, with no quorum");
    arguments.option("--timeout", "TIME", timeout_,
                     "With --raft: how long to wait for the cluster: 5s by default");
  }

#ifdef PERDURE_HAS_SERVER
  Exit run() override {
    server::Settings settings = server_.settings();
    const Serving serve = member_.is_given() ? as_member(settings) : alone(settings);
    fit_connections_to_open_files(settings);
    ignore_hangups();
    net::Loop loop;
    // From here on, a signal waits for the heap to open, and then closes it.
    const net::SignalWatcher terminate(loop, SIGTERM, [&] { loop.stop(); });
    const net::SignalWatcher interrupt(loop, SIGINT, [&] { loop.stop(); });
    // A low port needs root, and a socket file should belong to the user.
    if (server_.user() && settings.socket_path) become_user(*server_.user());
    Listeners listeners = server::bind_listeners(settings);
    if (server_.user()) become_user(*server_.user());

    const bool has_failed = serve(loop, std::move(listeners), settings);
    log_without_waiting(format_text("closed {}{}", heap_.path(), has_failed ? ", which had failed" : ""));
    return has_failed ? Exit::error : Exit::success;
  }

 private:
  using Listeners = std::vector<net::Listener>;
  /// Opens the heap, serves until the loop stops, and closes it. Returns whether it had failed. Making one
  /// checks the arguments, and has no effect.
  using Serving = std::function<bool(net::Loop&, Listeners, const server::Settings&)>;

  [[nodiscard]] Serving alone(const server::Settings& wanted) const {
    if (reads_ || timeout_)
      fail(ErrorCode::invalid_argument, "--reads and --timeout are for a server with --raft");
    return [this, options = heap_options(wanted)](net::Loop& loop, Listeners listeners,
                                                  const server::Settings& settings) {
      Heap heap = Heap::open(heap_.path(), options);
      bool has_failed = false;
      {
        server::Server server(loop, std::move(listeners), heap, heap_.path(), settings,
                              {.log = log_without_waiting});
        loop.run();
        has_failed = server.has_failed();
      }
      heap.close();
      return has_failed;
    };
  }

#ifdef PERDURE_HAS_REPLICA
  [[nodiscard]] Serving as_member(const server::Settings& wanted) const {
    if (server_.names_durability() && wanted.durability == server::Durability::epoch) {
      fail(ErrorCode::invalid_argument,
           "--durability epoch cannot work with --raft: a write is answered once most members have it on "
           "their "
           "disks. Leave --durability out");
    }
    server::replicated::require_replicable(wanted);
    replica::ClientOptions client;
    if (reads_) client.set("reads=" + *reads_);
    if (timeout_) client.set("timeout=" + *timeout_);
    const server::replicated::ClusterSettings cluster = {member_.options(heap_), client.timeout,
                                                         client.reads};
    return [this, cluster](net::Loop& loop, Listeners listeners, const server::Settings& settings) {
      server::replicated::ReplicatedServer server(loop, std::move(listeners), heap_.path(), settings,
                                                  cluster);
      loop.run();
      server.stop();
      return false;
    };
  }
#else
  [[nodiscard]] static Serving as_member(const server::Settings& /*wanted*/) { fail_without_replication(); }
#endif

  [[nodiscard]] Options heap_options(const server::Settings& settings) const {
    const Options options = heap_.options(Use::create);
    if (options.readonly) fail(ErrorCode::invalid_argument, "a server cannot open its heap readonly");
    if (settings.durability == server::Durability::sync && options.durability == Options::Durability::none) {
      fail(ErrorCode::invalid_argument, "--durability sync cannot work with the option durability=none");
    }
    if (settings.durability == server::Durability::epoch && !options.epoch) {
      fail(ErrorCode::invalid_argument,
           "with the option epoch=manual nothing would become durable. Set an epoch, or --durability sync");
    }
    return options;
  }

  /// Or a flood of clients could take the descriptor that the heap needs for its next log file.
  void fit_connections_to_open_files(server::Settings& settings) const {
    const std::uint64_t reserved = (member_.is_given() ? 384 : 128) + 4 * std::uint64_t{settings.threads};
    const std::uint64_t allowed = allow_open_files(settings.max_connections + reserved);
    if (allowed >= settings.max_connections + reserved) return;
    if (allowed <= reserved) {
      fail(ErrorCode::io, "this process may open {} files, and needs more than {}. Raise ulimit -n", allowed,
           reserved);
    }
    settings.max_connections = allowed - reserved;
    print_message(
        format_text("this process may open {} files, so it takes {} connections. Raise ulimit -n for more",
                    allowed, settings.max_connections));
  }
#else
  Exit run() override {
    fail(ErrorCode::unsupported, "this perdure was built without its server. Install libuv, and run make");
  }

 private:
#endif

  HeapArguments heap_;
  ServerArguments server_;
  MemberArguments member_;
  std::optional<std::string> reads_;
  std::optional<std::string> timeout_;
};

}  // namespace

const CommandEntry serve_command = {"serve", "Be a memcached that keeps its items in a heap",
                                    make_command<Serve>};

}  // namespace perdure::cli
