#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "cli/stream/commands.hpp"
#include "cli/stream/store_arguments.hpp"
#include "cli/support/daemon.hpp"
#include "cli/support/input.hpp"
#include "cli/text/escape.hpp"
#include "stream_peers/server/server.hpp"

namespace perdure::cli {
namespace {

std::string read_token(const std::string& path) {
  Input input(path, Input::Passes::one);
  // Room for a line's end, and for one byte too many.
  std::string token(stream_peers::max_token_bytes + 3, '\0');
  std::size_t size_bytes = 0;
  while (size_bytes < token.size()) {
    const std::size_t read_bytes = input.read(std::span(token).subspan(size_bytes));
    if (read_bytes == 0) break;
    size_bytes += read_bytes;
  }
  token.resize(size_bytes);
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (token.empty()) fail(ErrorCode::invalid_argument, "{} holds no token", input.name());
  return token;
}

class StreamServe final : public Command {
 public:
  void declare(Arguments& arguments) override {
    store_.declare(arguments, StoreArguments::Reach::local);
    arguments.option("-p,--port", "N", port_,
                     format_text("The TCP port; 0 picks a free one (default: {})", port_));
    arguments.option("-l,--listen", "HOST", hosts_,
                     "An address to listen on (default: 127.0.0.1). Any but loopback needs a token");
    arguments.option("--token-file", "FILE", token_file_,
                     "Holds the secret that readers must show (default: PERDURE_TOKEN)");
    arguments.option("--max-connections", "N", max_connections_,
                     format_text("How many readers may connect at once (default: {})", max_connections_));
  }

  Exit run() override {
    constexpr std::uint64_t files_per_reader = 16;
    stream_peers::ServerSettings chosen = settings();
    allow_open_files(files_per_reader * (max_connections_ + 1));
    ignore_hangups();
    hold_endings();

    const stream_peers::Server server(std::move(chosen));
    for (const net::Listener& listener : server.listeners()) {
      log_without_waiting(format_text("serving {} at {}{}", escaped(store_.path()),
                                      stream_peers::address_scheme, listener.address().to_string()));
    }
    wait_for_ending();
    return Exit::success;
  }

 private:
  [[nodiscard]] stream_peers::ServerSettings settings() const {
    constexpr std::uint64_t most_connections = 65'536;
    if (port_ > std::numeric_limits<std::uint16_t>::max()) {
      fail(ErrorCode::invalid_argument, "--port takes a number from 0 to 65535");
    }
    if (max_connections_ == 0 || max_connections_ > most_connections) {
      fail(ErrorCode::invalid_argument, "--max-connections takes a number from 1 to {}", most_connections);
    }
    const StoreOptions options = store_.options();
    stream_peers::ServerSettings settings = {.store = store_.path(),
                                             .options = options.shared,
                                             .port = static_cast<std::uint16_t>(port_),
                                             .token = token_file_ ? read_token(*token_file_) : options.token,
                                             .max_connections = max_connections_,
                                             .log = log_without_waiting};
    if (settings.token.empty()) settings.token = stream_peers::token_from_environment();
    if (!hosts_.empty()) settings.hosts = hosts_;
    return settings;
  }

  StoreArguments store_;
  std::uint64_t port_ = stream_peers::default_port;
  std::vector<std::string> hosts_;
  std::optional<std::string> token_file_;
  std::uint64_t max_connections_ = stream_peers::ServerSettings().max_connections;
};

}  // namespace

const CommandEntry stream_serve_command = {"serve", "Offer a store to remote readers over TCP",
                                           make_command<StreamServe>};

}  // namespace perdure::cli
