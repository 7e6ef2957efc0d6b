#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// A `get`, `gets`, `gat` or `gats`. It consumes its keys as it serves them, over as many steps as it takes,
/// so neither the line nor the reply is ever held whole.
class Retrieval {
 public:
  /// Returns nothing if `command` is not one of these.
  static std::optional<Retrieval> named(std::string_view command) {
    if (command == "get") return Retrieval(false, false);
    if (command == "gets") return Retrieval(true, false);
    if (command == "gat") return Retrieval(false, true);
    if (command == "gats") return Retrieval(true, true);
    return std::nullopt;
  }

  /// Starts on a whole line, which the turn is set to consume. `arguments` lies in the turn's input. Returns
  /// whether `resume` must take the next step.
  [[nodiscard]] bool start(Turn& turn, std::string_view arguments);
  /// Starts on a line that goes on beyond `arguments`. `resume` takes the next step.
  void start_stream(Turn& turn, std::string_view arguments);
  /// Returns whether it must take the next step too.
  [[nodiscard]] bool resume(Turn& turn);

  void save(Encoder& fields) const;
  static Retrieval restore(Decoder& fields);

 private:
  Retrieval(bool shows_cas, bool touches) : shows_cas_(shows_cas), touches_(touches) {}

  bool take_expiry(Turn& turn, std::string_view& arguments);
  /// Serves some of `keys`, and removes them. It may also end the reply with an error.
  void serve_keys(Turn& turn, std::string_view& keys);
  void write_value(std::string_view key, const Item& item, std::string& output) const;
  void end_reply(Turn& turn, std::string_view last_line);

  bool shows_cas_;
  bool touches_;
  /// Once it has, the rest of the line is dropped.
  bool has_reply_ended_ = false;
  UnixTime expires_at_ = never;
};

}  // namespace perdure::server::protocol
