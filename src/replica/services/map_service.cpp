#include <perdure/replica/map.hpp>

#include "replica/services/map_request.hpp"

namespace perdure::replica {

using services::MapOperation;
using services::MapRequest;
using services::pack;

namespace {

void append_map_page(const Map& map, std::string_view from, std::uint64_t limit, std::string& reply) {
  std::optional<std::string> next;
  std::uint64_t entries = 0;
  std::size_t size_bytes = 0;
  Encoder page;
  map.scan(from, [&](std::string_view key, std::string_view value) {
    size_bytes += key.size() + value.size();
    if (entries == limit || (entries > 0 && size_bytes > MapService::max_page_bytes)) {
      next.emplace(key);
      return false;
    }
    page.text(key);
    page.text(value);
    ++entries;
    return true;
  });
  reply += pack(next);
  reply += chars_of(page.bytes());
}

}  // namespace

void MapService::open(Heap& heap) { map_ = &heap.root<Map>("default"); }

void MapService::update(const Request& request, std::string& reply) {
  const MapRequest asked = MapRequest::decode(request.bytes);
  bool result = false;
  switch (asked.operation) {
    case MapOperation::put:
      result = map_->put(asked.key, *asked.value);
      break;
    case MapOperation::erase:
      result = map_->erase(asked.key);
      break;
    case MapOperation::compare_and_swap:
      result = map_->compare_and_swap(asked.key, asked.expected, asked.value);
      break;
    default:
      services::refuse_operation(service_name, "update", asked.operation);
  }
  reply += static_cast<char>(result);
}

void MapService::read(const Request& request, std::string& reply) {
  const MapRequest asked = MapRequest::decode(request.bytes);
  switch (asked.operation) {
    case MapOperation::get: {
      const std::optional<std::string> value = map_->get(asked.key);
      reply += static_cast<char>(value.has_value());
      if (value) reply += *value;
      break;
    }
    case MapOperation::size:
      reply += pack(map_->size());
      break;
    case MapOperation::list:
      append_map_page(*map_, asked.key, asked.limit, reply);
      break;
    default:
      services::refuse_operation(service_name, "read", asked.operation);
  }
}

void MapService::footprint(std::string_view request, Footprint& keys) const {
  const MapRequest asked = MapRequest::decode(request);
  switch (asked.operation) {
    case MapOperation::put:
    case MapOperation::erase:
    case MapOperation::compare_and_swap:
      keys.changes(asked.key);
      break;
    case MapOperation::get:
      keys.reads(asked.key);
      break;
    case MapOperation::size:
    case MapOperation::list:
      keys.everything();
      break;
  }
}

void MapService::digest(Digest& contents) {
  map_->scan({}, [&](std::string_view key, std::string_view value) {
    contents.add({key, value});
    return true;
  });
}

}  // namespace perdure::replica
