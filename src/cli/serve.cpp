#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/support/daemon.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/server_arguments.hpp"
#ifdef PERDURE_HAS_SERVER
#include "server/server.hpp"
#endif

namespace perdure::cli {
namespace {

class Serve final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    server_.declare(arguments);
  }

#ifdef PERDURE_HAS_SERVER
  Exit run() override {
    server::Settings settings = server_.settings();
    const Options options = heap_options(settings);
    fit_connections_to_open_files(settings);
    ignore_hangups();
    net::Loop loop;
    // From here on, a signal waits for the heap to open, and then closes it.
    const net::SignalWatcher terminate(loop, SIGTERM, [&] { loop.stop(); });
    const net::SignalWatcher interrupt(loop, SIGINT, [&] { loop.stop(); });
    // A low port needs root, and a socket file should belong to the user.
    if (server_.user() && settings.socket_path) become_user(*server_.user());
    std::vector<net::Listener> listeners = server::bind_listeners(settings);
    if (server_.user()) become_user(*server_.user());

    Heap heap = Heap::open(heap_.path(), options);
    bool has_failed = false;
    {
      server::Server server(loop, std::move(listeners), heap, heap_.path(), std::move(settings),
                            {.log = log_without_waiting});
      loop.run();
      has_failed = server.has_failed();
    }
    heap.close();
    log_without_waiting(format_text("closed {}{}", heap_.path(), has_failed ? ", which had failed" : ""));
    return has_failed ? Exit::error : Exit::success;
  }

 private:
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
  static void fit_connections_to_open_files(server::Settings& settings) {
    const std::uint64_t reserved = 128 + 4 * std::uint64_t{settings.threads};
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
};

}  // namespace

const CommandEntry serve_command = {"serve", "Be a memcached that keeps its items in a heap",
                                    make_command<Serve>};

}  // namespace perdure::cli
