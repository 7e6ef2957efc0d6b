#include <perdure/replica/map.hpp>

#include "replica/services/map_request.hpp"

namespace perdure::replica {

using services::MapOperation;
using services::MapRequest;
using services::reply_fields;

namespace {

MapReply map_reply(std::string_view reply) {
  Decoder fields = reply_fields(reply);
  return {services::take_flag(fields), chars_of(fields.rest())};
}

}  // namespace

MapClient::MapClient(ClientOptions options) : Proxy(MapService::service_name, std::move(options)) {}

bool MapClient::put(std::string_view key, std::string_view value) {
  return map_reply(client().update(MapRequest{MapOperation::put, key, {}, value}.encode())).result;
}

std::optional<std::string> MapClient::get(std::string_view key) {
  const std::string bytes = client().read(MapRequest{MapOperation::get, key}.encode());
  const MapReply reply = map_reply(bytes);
  return reply.result ? std::optional<std::string>(reply.value) : std::nullopt;
}

bool MapClient::erase(std::string_view key) {
  return map_reply(client().update(MapRequest{MapOperation::erase, key}.encode())).result;
}

bool MapClient::compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                                 std::optional<std::string_view> desired) {
  const MapRequest request{MapOperation::compare_and_swap, key, expected, desired};
  return map_reply(client().update(request.encode())).result;
}

std::uint64_t MapClient::size() {
  return reply_fields(client().read(MapRequest{MapOperation::size}.encode())).word();
}

MapPage MapClient::list(std::string_view from, std::size_t limit) {
  const MapRequest request{.operation = MapOperation::list, .key = from, .limit = limit};
  const std::string reply = client().read(request.encode());
  Decoder fields = reply_fields(reply);
  MapPage page;
  page.next = services::take_optional_text(fields);
  while (!fields.is_at_end()) {
    const std::string_view key = fields.text();
    page.entries.emplace_back(key, fields.text());
  }
  return page;
}

void MapClient::send_put(std::string_view key, std::string_view value) {
  client().send_update(MapRequest{MapOperation::put, key, {}, value}.encode());
}

void MapClient::send_get(std::string_view key) {
  client().send_read(MapRequest{MapOperation::get, key}.encode());
}

void MapClient::send_erase(std::string_view key) {
  client().send_update(MapRequest{MapOperation::erase, key}.encode());
}

void MapClient::send_compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                                      std::optional<std::string_view> desired) {
  client().send_update(MapRequest{MapOperation::compare_and_swap, key, expected, desired}.encode());
}

MapReply MapClient::receive() { return map_reply(client().receive()); }

}  // namespace perdure::replica
