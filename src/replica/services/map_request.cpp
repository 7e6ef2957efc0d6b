#include "replica/services/map_request.hpp"

namespace perdure::replica::services {
namespace {

void check_limits(const MapRequest& request) {
  check_length("key", request.key, MapService::max_key_bytes);
  if (request.expected) check_length("value", *request.expected, MapService::max_value_bytes);
  if (request.value) check_length("value", *request.value, MapService::max_value_bytes);
  if (request.operation == MapOperation::list)
    check_count("entries", request.limit, MapService::max_page_entries);
}

MapRequest take_map_request(MapOperation operation, Decoder& fields) {
  using enum MapOperation;
  switch (operation) {
    case put:
      return {.operation = operation, .key = fields.text(), .value = fields.text()};
    case compare_and_swap:
      return {operation, fields.text(), take_optional_text(fields), take_optional_text(fields)};
    case erase:
    case get:
      return {operation, fields.text()};
    case list:
      return {.operation = operation, .key = fields.text(), .limit = fields.word()};
    case size:
      return {operation};
  }
  refuse_operation(MapService::service_name, "request", operation);
}

}  // namespace

MapRequest MapRequest::decode(std::string_view bytes) {
  const MapRequest request = unpack_request<MapOperation>(MapService::service_name, bytes, take_map_request);
  check_limits(request);
  return request;
}

std::string_view MapRequest::encode() const {
  using enum MapOperation;
  check_limits(*this);
  switch (operation) {
    case put:
      return pack(operation, key, *value);
    case compare_and_swap:
      return pack(operation, key, expected, value);
    case erase:
    case get:
      return pack(operation, key);
    case list:
      return pack(operation, key, limit);
    case size:
      break;
  }
  return pack(operation);
}

}  // namespace perdure::replica::services
