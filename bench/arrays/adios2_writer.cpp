// ADIOS2 comes from its makers' wheel, so its C library is loaded when the suite runs.

#include <dlfcn.h>

#include <stdexcept>
#include <vector>

#include "arrays/writers.hpp"
#include "harness/files.hpp"

namespace perdure::bench {
namespace {

// Values of its enums.
constexpr int type_double = 2;
constexpr int mode_write = 1;
constexpr int mode_deferred = 4;
constexpr int step_append = 0;
constexpr int constant_dimensions = 1;

/// One BP5 stream, with a step for each snapshot.
class Adios2Writer final : public SnapshotWriter {
 public:
  Adios2Writer(const ArraySet& arrays, Directory directory, const std::string& library)
      : arrays_(arrays), path_(directory / "run.bp"), library_(::dlopen(library.c_str(), RTLD_NOW)) {
    if (library_ == nullptr) throw std::runtime_error(::dlerror());
    adios_ = make("adios2_init_serial");
    void* const io = make("adios2_declare_io", adios_, "arrays");
    call("adios2_set_engine", io, "BP5");
    // Perdure works out no minimum and maximum either.
    call("adios2_set_parameter", io, "StatsLevel", "0");
    const std::size_t length = arrays.array_bytes() / sizeof(double);
    const std::size_t start = 0;
    for (std::size_t array = 0; array < arrays.count; ++array) {
      variables_.push_back(make("adios2_define_variable", io, ArraySet::name_of(array).c_str(), type_double,
                                std::size_t{1}, &length, &start, &length, constant_dimensions));
    }
    engine_ = make("adios2_open", io, path_.c_str(), mode_write);
  }

  ~Adios2Writer() override {
    for (const auto& [name, object] :
         {std::pair("adios2_close", engine_), std::pair("adios2_finalize", adios_)}) {
      if (void* const function = ::dlsym(library_, name)) reinterpret_cast<int (*)(void*)>(function)(object);
    }
  }

  void snapshot() override {
    int status = 0;
    call("adios2_begin_step", engine_, step_append, -1.0F, &status);
    const auto put = find<int, void*, void*, const void*, int>("adios2_put");
    for (std::size_t array = 0; array < arrays_.count; ++array) {
      if (put(engine_, variables_[array], arrays_.at(array).data(), mode_deferred) != 0) {
        throw std::runtime_error("adios2_put has failed");
      }
    }
    call("adios2_end_step", engine_);
    sync_files(path_);
  }

 private:
  template <class Result, class... Arguments>
  Result (*find(const char* name) const)(Arguments...) {
    void* const function = ::dlsym(library_, name);
    if (function == nullptr) throw std::runtime_error(std::string("the ADIOS2 library lacks ") + name);
    return reinterpret_cast<Result (*)(Arguments...)>(function);
  }

  template <class... Arguments>
  void* make(const char* name, Arguments... arguments) const {
    void* const object = find<void*, Arguments...>(name)(arguments...);
    if (object == nullptr) throw std::runtime_error(std::string(name) + " has failed");
    return object;
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (find<int, Arguments...>(name)(arguments...) != 0)
      throw std::runtime_error(std::string(name) + " has failed");
  }

  ArraySet arrays_;
  std::filesystem::path path_;
  void* library_;
  void* adios_ = nullptr;
  void* engine_ = nullptr;
  std::vector<void*> variables_;
};

}  // namespace

Writer make_adios2_writer(const ArraySet& arrays, Directory directory, const std::string& library) {
  return std::make_unique<Adios2Writer>(arrays, directory, library);
}

}  // namespace perdure::bench
