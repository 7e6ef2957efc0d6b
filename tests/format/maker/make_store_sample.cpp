// Made the store in store-1.tar.xz. That archive is never made again: a later layout gets one beside it.
//
//   mkdir store-1 && make_store_sample store-1
//   tar --sparse --numeric-owner --sort=name -cJf store-1.tar.xz store-1

#include <perdure/store.hpp>

#include <exception>
#include <iostream>
#include <numeric>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: make_store_sample DIRECTORY\n";
    return 2;
  }
  try {
    const std::filesystem::path directory = argv[1];
    perdure::StoreOptions options = perdure::StoreOptions::parse("delta=on,keep=all,archive_every=2");
    options.archive = directory / "archive";
    auto store = perdure::Store::open(directory / "run.store", 0, options);
    const std::span<double> field = store.array<double>("field", {30, 50}, {60, 0}, {120, 50});
    std::iota(field.begin(), field.end(), 0.0);
    store.array<std::int32_t>("passing", {})[0] = 7;
    store.snapshot({{"step", -10}, {"time", 0.25}, {"note", "first"}});
    field.back() = -1;
    store.snapshot();
    store.remove("passing");
    store.put("empty", {.type = perdure::ElementType::complex64, .shape = {0, 3}, .is_column_major = true},
              {});
    store.close();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
