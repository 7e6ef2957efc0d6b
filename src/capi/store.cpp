#include <perdure/store.hpp>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "capi/boundary.hpp"
#include "capi/store_handle.hpp"
#include "stream/descriptions.hpp"

namespace perdure::capi {
namespace {

Store& store_of(pd_store* handle) { return required(handle, "store")->store; }

const char* or_none(const char* options) { return options != nullptr ? options : ""; }

/// As `guarded`, for a call that gives -1 if it fails.
template <class Body>
auto guarded_number(Body&& body) {
  decltype(body()) number = -1;
  guarded([&] { number = body(); });
  return number;
}

ArrayLayout layout_from(const pd_layout& given) {
  if (given.dimensions < 0 || given.dimensions > PD_MAX_DIMENSIONS || given.type < PD_BYTES ||
      given.type > PD_COMPLEX128) {
    fail(ErrorCode::invalid_argument, "a layout has a pd_type and 0 to {} dimensions, not type {} and {}",
         PD_MAX_DIMENSIONS, given.type, given.dimensions);
  }
  const auto list = [&](const std::uint64_t* numbers) { return Shape(numbers, numbers + given.dimensions); };
  ArrayLayout layout{static_cast<ElementType>(given.type), list(given.shape), list(given.global_offset),
                     list(given.global_shape), given.is_column_major != 0};
  const Shape zeros(layout.shape.size());
  if (layout.global_shape == zeros) layout.global_shape.clear();
  if (layout.global_shape.empty() && layout.global_offset == zeros) layout.global_offset.clear();
  return layout;
}

ArrayLayout layout_or_bytes(const pd_layout* given, std::size_t size_bytes) {
  return given != nullptr ? layout_from(*given) : ArrayLayout::of_bytes(size_bytes);
}

pd_layout to_c(const ArrayLayout& layout) {
  pd_layout result{};
  result.type = static_cast<int>(layout.type);
  result.dimensions = static_cast<int>(layout.shape.size());
  std::ranges::copy(layout.shape, result.shape);
  std::ranges::copy(layout.global_offset, result.global_offset);
  std::ranges::copy(layout.global_shape, result.global_shape);
  result.is_column_major = layout.is_column_major ? 1 : 0;
  return result;
}

MutableBytes memory_at(const void* start, std::size_t size_bytes, std::string_view argument) {
  if (size_bytes != 0) required(start, argument);
  return {static_cast<std::byte*>(const_cast<void*>(start)), size_bytes};
}

void* create_array(pd_store* handle, const char* name, const ArrayLayout& layout) {
  try {
    return store_of(handle).create(required(name, "name"), layout).data();
  } catch (const std::bad_alloc&) {
    // The usual message speaks of a heap.
    report(PD_OUT_OF_MEMORY,
           format_text("out of memory: the system has no room for the array '{}', which is {}", name,
                       layout.to_string()));
    return nullptr;
  }
}

/// Gives `make` the attributes that have been set, and forgets them if it succeeds.
template <class Make>
std::int64_t make_version(pd_store* handle, Make make) {
  return guarded_number([&] {
    Store& store = store_of(handle);
    const Attributes attributes = [&] {
      const std::lock_guard lock(handle->mutex);
      return handle->next_attributes;
    }();
    const std::int64_t version = make(store, attributes);
    const std::lock_guard lock(handle->mutex);
    for (const auto& [key, value] : attributes) handle->next_attributes.erase(key);
    return version;
  });
}

void set_attribute(pd_store* handle, const char* key, Attribute value) {
  const std::lock_guard lock(required(handle, "store")->mutex);
  Attributes changed = handle->next_attributes;
  changed.insert_or_assign(required(key, "key"), std::move(value));
  stream::validate(changed);
  handle->next_attributes = std::move(changed);
}

template <class T>
T attribute_of(pd_store* handle, const char* key, std::int64_t version, std::string_view wanted) {
  const Attributes attributes = store_of(handle).describe(version).attributes;
  const auto found = attributes.find(required(key, "key"));
  if (found == attributes.end()) fail(ErrorCode::not_found, "version {} has no attribute '{}'", version, key);
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  if constexpr (std::is_same_v<T, double>) {
    if (const auto* whole = std::get_if<std::int64_t>(&found->second)) return static_cast<double>(*whole);
  }
  fail(ErrorCode::schema_mismatch, "the attribute '{}' of version {} is not {}", key, version, wanted);
}

}  // namespace
}  // namespace perdure::capi

using namespace perdure::capi;
using perdure::Store;

pd_store* pd_store_open(const char* path, int rank, const char* options) {
  return guarded([&] { return new pd_store{Store::open(required(path, "path"), rank, or_none(options))}; });
}

pd_store* pd_store_open_group(const char* path, const pd_group* group, const char* options) {
  // A null path is refused as an empty one, on all ranks.
  return guarded(
      [&] { return new pd_store{Store::open(or_none(path), *required(group, "group"), or_none(options))}; });
}

int pd_store_close(pd_store* store) {
  const int code = guarded([&] { store_of(store).close(); });
  delete store;
  return code;
}

void pd_store_abandon(pd_store* store) {
  if (store != nullptr) store->store.abandon();
  delete store;
}

void* pd_store_create(pd_store* store, const char* name, size_t size_bytes) {
  return guarded([&] { return create_array(store, name, perdure::ArrayLayout::of_bytes(size_bytes)); });
}

void* pd_store_create_array(pd_store* store, const char* name, const pd_layout* layout) {
  return guarded([&] { return create_array(store, name, layout_from(*required(layout, "layout"))); });
}

int pd_store_attach(pd_store* store, const char* name, const pd_layout* layout, void* memory,
                    size_t size_bytes) {
  return guarded([&] {
    store_of(store).attach(required(name, "name"), layout_or_bytes(layout, size_bytes),
                           memory_at(memory, size_bytes, "memory"));
  });
}

int pd_store_remove(pd_store* store, const char* name) {
  return guarded([&] { store_of(store).remove(required(name, "name")); });
}

int64_t pd_store_snapshot(pd_store* store) {
  return make_version(store, [](Store& open, const auto& attributes) { return open.snapshot(attributes); });
}

int64_t pd_store_put(pd_store* store, const char* name) {
  return make_version(store, [&](Store& open, const auto& attributes) {
    return open.put(required(name, "name"), attributes);
  });
}

int64_t pd_store_put_data(pd_store* store, const char* name, const pd_layout* layout, const void* data,
                          size_t size_bytes) {
  return make_version(store, [&](Store& open, const auto& attributes) {
    return open.put(required(name, "name"), layout_or_bytes(layout, size_bytes),
                    memory_at(data, size_bytes, "data"), attributes);
  });
}

int pd_store_set_int(pd_store* store, const char* key, int64_t value) {
  return guarded([&] { set_attribute(store, key, value); });
}

int pd_store_set_double(pd_store* store, const char* key, double value) {
  return guarded([&] { set_attribute(store, key, value); });
}

int pd_store_set_text(pd_store* store, const char* key, const char* value) {
  return guarded([&] { set_attribute(store, key, std::string(required(value, "value"))); });
}

int pd_store_finished_with(pd_store* store, const char* name) {
  return guarded([&] { store_of(store).finished_with(required(name, "name")); });
}

int pd_store_sync(pd_store* store) {
  return guarded([&] { store_of(store).sync(); });
}

int64_t pd_store_latest(pd_store* store) {
  return guarded_number([&] { return store_of(store).latest(); });
}

int pd_store_get(pd_store* store, const char* name, int64_t version, void* out, size_t size_bytes) {
  return guarded(
      [&] { store_of(store).get(required(name, "name"), version, memory_at(out, size_bytes, "out")); });
}

int pd_store_read(pd_store* store, const char* name, int64_t version, uint64_t offset_bytes, void* out,
                  size_t size_bytes) {
  return guarded([&] {
    store_of(store).read(required(name, "name"), version, offset_bytes, memory_at(out, size_bytes, "out"));
  });
}

const void* pd_store_view(pd_store* store, const char* name, int64_t version, size_t* size_bytes) {
  return guarded([&] {
    perdure::ArrayView view = store_of(store).view(required(name, "name"), version);
    if (size_bytes != nullptr) *size_bytes = view.bytes.size();
    // Null would mean failure.
    const void* const start = view.bytes.empty() ? static_cast<const void*>(store) : view.bytes.data();
    const std::lock_guard lock(store->mutex);
    store->views.emplace(start, std::move(view));
    return start;
  });
}

int pd_store_unview(pd_store* store, const void* view) {
  return guarded([&] {
    const std::lock_guard lock(required(store, "store")->mutex);
    const auto found = store->views.find(view);
    if (found == store->views.end()) {
      perdure::fail(perdure::ErrorCode::invalid_argument, "this pointer is not a view of this store");
    }
    store->views.erase(found);
  });
}

int pd_store_layout(pd_store* store, const char* name, int64_t version, pd_layout* layout,
                    size_t* size_bytes) {
  return guarded([&] {
    const perdure::ArrayLayout stored = store_of(store).layout(required(name, "name"), version);
    if (layout != nullptr) *layout = to_c(stored);
    if (size_bytes != nullptr) *size_bytes = stored.size_bytes();
  });
}

int pd_store_list(pd_store* store, int64_t version, int (*visit)(void*, const char*, const pd_layout*),
                  void* context) {
  return guarded([&] {
    required(visit, "visit");
    for (const perdure::ArrayInfo& array : store_of(store).describe(version).arrays) {
      const pd_layout layout = to_c(array.layout);
      if (visit(context, array.name.c_str(), &layout) != 0) break;
    }
  });
}

int pd_store_get_int(pd_store* store, const char* key, int64_t version, int64_t* value) {
  return guarded(
      [&] { *required(value, "value") = attribute_of<int64_t>(store, key, version, "an integer"); });
}

int pd_store_get_double(pd_store* store, const char* key, int64_t version, double* value) {
  return guarded([&] { *required(value, "value") = attribute_of<double>(store, key, version, "a number"); });
}

int pd_store_get_text(pd_store* store, const char* key, int64_t version, char* value, size_t size_bytes) {
  return guarded([&] {
    const auto text = attribute_of<std::string>(store, key, version, "a text");
    if (text.size() >= size_bytes) {
      perdure::fail(perdure::ErrorCode::invalid_argument, "the attribute '{}' needs {} bytes, not {}", key,
                    text.size() + 1, size_bytes);
    }
    std::memcpy(required(value, "value"), text.c_str(), text.size() + 1);
  });
}

int pd_store_wait(pd_store* store, int64_t* version, int timeout_ms) {
  return guarded_number([&] {
    std::optional<std::chrono::milliseconds> timeout;
    if (timeout_ms >= 0) timeout.emplace(timeout_ms);
    const perdure::StoreEvent event = store_of(store).wait(*required(version, "version"), timeout);
    *version = event.version;
    return static_cast<int>(event.kind);
  });
}

int pd_store_release(pd_store* store) {
  return guarded([&] { store_of(store).release(); });
}

int pd_store_status(pd_store* store, pd_store_state* state) {
  return guarded([&] {
    const perdure::StoreStatus status = store_of(store).status();
    *required(state, "state") = {.rank = status.rank,
                                 .ranks = status.ranks,
                                 .writer = static_cast<int>(status.writer),
                                 .buddy = status.buddy,
                                 .buddy_is_remote = status.buddy_is_remote ? 1 : 0,
                                 .oldest = status.oldest,
                                 .durable = status.durable,
                                 .cut_off = status.cut_off,
                                 .taken = status.taken,
                                 .mirrored = status.mirrored,
                                 .archived = status.archived,
                                 .written_bytes = status.written_bytes,
                                 .staged_bytes = status.staged_bytes,
                                 .precopied_bytes = status.precopied_bytes,
                                 .recopied_bytes = status.recopied_bytes};
  });
}
