#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <perdure/store.hpp>

#include <map>
#include <mutex>

#include "bindings.hpp"
#include "bytes.hpp"
#include "ctrl_c.hpp"
#include "gil.hpp"
#include "group.hpp"
#include "uses.hpp"

namespace perdure::python {
namespace {

namespace nb = nanobind;

template <class Byte>
using Flat = nb::ndarray<nb::numpy, Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using LayoutFields = std::tuple<int, Shape, Shape, Shape, bool>;

ArrayLayout layout_from(const LayoutFields& fields) {
  const auto& [type, shape, global_offset, global_shape, is_column_major] = fields;
  return {static_cast<ElementType>(type), shape, global_offset, global_shape, is_column_major};
}

LayoutFields fields_of(const ArrayLayout& layout) {
  return {static_cast<int>(layout.type), layout.shape, layout.global_offset, layout.global_shape,
          layout.is_column_major};
}

template <class Byte>
Flat<Byte> flat_array(Byte* data, std::size_t size_bytes, std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  // NumPy would take a null pointer as a request for memory.
  static std::uint8_t nothing = 0;
  auto held = std::make_unique<Owner>(std::move(owner));
  const nb::capsule keeper(held.get(), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  std::ignore = held.release();
  return Flat<Byte>(size_bytes == 0 ? &nothing : data, {size_bytes}, keeper);
}

/// A `Store` that any thread may close at any time. Members are called with the GIL, and release it.
class StoreHandle {
 public:
  /// The numbers are those of `perdure._store._Ending`.
  enum class Ending { close = 0, alone = 1, abandon = 2 };

  static std::unique_ptr<StoreHandle> open(std::string_view path, int rank, std::string_view options) {
    auto handle = std::make_unique<StoreHandle>();
    without_gil([&] {
      const StoreOptions parsed = StoreOptions::parse(options);
      handle->is_writer_ = !parsed.shared.readonly;
      handle->store_ = Store::open(path, rank, parsed);
    });
    return handle;
  }

  static std::unique_ptr<StoreHandle> open_group(std::string_view path, nb::object methods,
                                                 std::string_view options) {
    auto handle = std::make_unique<StoreHandle>();
    handle->is_writer_ = true;
    const pd_group group = handle->group_.emplace(std::move(methods)).functions();
    handle->run([&] { handle->store_ = Store::open(path, group, options); });
    return handle;
  }

  static std::unique_ptr<StoreHandle> connect(std::string_view address, int rank, std::string_view options) {
    auto handle = std::make_unique<StoreHandle>();
    without_gil([&] { handle->store_ = Store::connect(address, rank, options); });
    return handle;
  }

  [[nodiscard]] bool is_writer() const { return is_writer_; }
  [[nodiscard]] bool is_closed() const { return uses_.is_closed(); }

  bool try_end(int ending) {
    Attached dropped;
    const auto end = [&] {
      dropped.swap(attached_);
      std::optional<Store> store = std::exchange(store_, std::nullopt);
      if (store && Ending{ending} == Ending::close) store->close();
      if (store && Ending{ending} == Ending::abandon) store->abandon();
    };
    return run([&] { return uses_.try_close([&] { store_->interrupt(); }, end); });
  }

  Flat<std::uint8_t> create(std::string_view name, const LayoutFields& layout) {
    std::shared_ptr<void> owner;
    const std::span<std::byte> memory = use([&](Store& store) {
      const std::lock_guard turn(naming_);
      const std::span<std::byte> made = store.create(name, layout_from(layout));
      owner = store.share(name);
      return made;
    });
    return flat_array(reinterpret_cast<std::uint8_t*>(memory.data()), memory.size(), std::move(owner));
  }

  bool attach(std::string_view name, const LayoutFields& layout, const Flat<std::uint8_t>& memory,
              nb::object keeper) {
    const std::span bytes(reinterpret_cast<std::byte*>(memory.data()), memory.size());
    Attached entry = {{std::string(name), std::move(keeper)}};
    return use([&](Store& store) {
      const std::lock_guard turn(naming_);
      const bool is_restored = store.attach(name, layout_from(layout), bytes);
      attached_.merge(entry);
      return is_restored;
    });
  }

  void remove(std::string_view name) {
    Attached::node_type dropped;
    use([&](Store& store) {
      const std::lock_guard turn(naming_);
      store.remove(name);
      dropped = attached_.extract(std::string(name));
    });
  }

  std::tuple<int, std::int64_t> wait(std::int64_t after, std::int64_t timeout_ms) {
    const Uses::Use keeps_open(uses_);
    const CtrlCWakes ctrl_c(*store_);
    const StoreEvent event = run([&] { return store_->wait(after, std::chrono::milliseconds(timeout_ms)); });
    return {static_cast<int>(event.kind), event.version};
  }

  template <class Call>
  std::invoke_result_t<Call, Store&> use(Call&& call) {
    return run([&] {
      const Uses::Use keeps_open(uses_);
      return call(*store_);
    });
  }

 private:
  /// Nodes move in and out without the GIL, and are made and freed with it.
  using Attached = std::map<std::string, nb::object>;

  template <class Work>
  std::invoke_result_t<Work> run(Work&& work) {
    if (group_) group_->refuse_reentry();
    try {
      return without_gil(work);
    } catch (const Error&) {
      if (group_) group_->rethrow_failure();
      throw;
    }
  }

  Uses uses_{"store"};
  bool is_writer_ = false;
  std::optional<PythonGroup> group_;
  /// Makes a name and its memory change together.
  std::mutex naming_;
  Attached attached_;
  /// Last, so that it ends before what it uses.
  std::optional<Store> store_;
};

nb::dict fields_of(const StoreStatus& status) {
  nb::dict fields;
  fields["rank"] = status.rank;
  fields["ranks"] = status.ranks;
  fields["writer"] = static_cast<int>(status.writer);
  fields["oldest"] = status.oldest;
  fields["durable"] = status.durable;
  fields["cut_off"] = status.cut_off;
  fields["taken"] = status.taken;
  fields["mirrored"] = status.mirrored;
  fields["archived"] = status.archived;
  fields["archive_error"] = status.archive_error;
  fields["buddy"] = status.buddy;
  fields["buddy_is_remote"] = status.buddy_is_remote;
  fields["written_bytes"] = status.written_bytes;
  fields["staged_bytes"] = status.staged_bytes;
  fields["precopied_bytes"] = status.precopied_bytes;
  fields["recopied_bytes"] = status.recopied_bytes;
  return fields;
}

void bind_writing(nb::class_<StoreHandle>& type) {
  type.def("create", &StoreHandle::create);
  type.def("attach", &StoreHandle::attach);
  type.def("remove", &StoreHandle::remove);
  type.def("snapshot", [](StoreHandle& self, const Attributes& attributes) {
    return self.use([&](Store& store) { return store.snapshot(attributes); });
  });
  type.def("put", [](StoreHandle& self, std::string_view name, const Attributes& attributes) {
    return self.use([&](Store& store) { return store.put(name, attributes); });
  });
  type.def("put_bytes", [](StoreHandle& self, std::string_view name, const LayoutFields& layout,
                           const Flat<const std::uint8_t>& content, const Attributes& attributes) {
    const auto bytes = std::as_bytes(std::span(content.data(), content.size()));
    return self.use([&](Store& store) { return store.put(name, layout_from(layout), bytes, attributes); });
  });
  type.def("finished_with", [](StoreHandle& self, std::string_view name) {
    self.use([&](Store& store) { store.finished_with(name); });
  });
  type.def("sync", [](StoreHandle& self) { self.use([](Store& store) { store.sync(); }); });
}

void bind_reading(nb::class_<StoreHandle>& type) {
  type.def("latest", [](StoreHandle& self) { return self.use([](Store& store) { return store.latest(); }); });
  type.def("status", [](StoreHandle& self) {
    return fields_of(self.use([](Store& store) { return store.status(); }));
  });
  type.def("describe", [](StoreHandle& self, std::int64_t version) {
    const VersionInfo info = self.use([&](Store& store) { return store.describe(version); });
    std::map<std::string, LayoutFields> arrays;
    for (const ArrayInfo& array : info.arrays) arrays.emplace(array.name, fields_of(array.layout));
    return std::tuple(info.time.time_since_epoch().count(), info.attributes, std::move(arrays),
                      info.stored_bytes);
  });
  type.def("layout", [](StoreHandle& self, std::string_view name, std::int64_t version) {
    return fields_of(self.use([&](Store& store) { return store.layout(name, version); }));
  });
  type.def("view", [](StoreHandle& self, std::string_view name, std::int64_t version) {
    ArrayView view = self.use([&](Store& store) { return store.view(name, version); });
    const auto* const data = reinterpret_cast<const std::uint8_t*>(view.bytes.data());
    return std::tuple(fields_of(view.layout), flat_array(data, view.bytes.size(), std::move(view.owner)));
  });
  type.def("wait", &StoreHandle::wait);
  type.def("release", [](StoreHandle& self) { self.use([](Store& store) { store.release(); }); });
}

}  // namespace

void bind_store(nb::module_& module) {
  nb::class_<StoreHandle> type(module, "Store");
  type.def("is_writer", &StoreHandle::is_writer);
  type.def("is_closed", &StoreHandle::is_closed);
  type.def("try_end", &StoreHandle::try_end);
  bind_writing(type);
  bind_reading(type);
  module.def("open_store", &StoreHandle::open);
  module.def("open_group_store", &StoreHandle::open_group);
  module.def("connect", &StoreHandle::connect);
  module.def("ranks", [](std::string_view path) { return without_gil([&] { return Store::ranks(path); }); });
}

}  // namespace perdure::python
