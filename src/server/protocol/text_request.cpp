#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {

std::optional<Stored> TextRequest::store_data(const Storage& storage) {
  // Both refusals come before the wait, so that nobody buffers data that cannot be stored.
  if (!turn_.admit()) return std::nullopt;
  if (reject_if_too_large(context(), storage, data_bytes_)) {
    reply("SERVER_ERROR object too large for cache\r\n");
    return std::nullopt;
  }
  if (!turn_.has_arrived()) return std::nullopt;

  const std::size_t block_size = data_bytes_ + line_end.size();
  const std::string_view block = turn_.input.substr(turn_.request_bytes - block_size, block_size);
  if (!block.ends_with(line_end)) {
    context().counters.add(Counter::cmd_set);
    reply("CLIENT_ERROR bad data chunk\r\n");
    return std::nullopt;
  }
  const Stored stored = store_item(context(), storage, block.substr(0, data_bytes_));
  if (stored.outcome == Outcome::no_memory) {
    reply("SERVER_ERROR out of memory storing object\r\n");
    return std::nullopt;
  }
  return stored;
}

}  // namespace perdure::server::protocol
