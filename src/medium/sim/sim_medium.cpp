#include "medium/sim/sim_medium.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/uuid.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "medium/sim/shared_recording.hpp"
#include "medium/sim/sim_file.hpp"

namespace perdure::sim {
namespace {

namespace fs = std::filesystem;
using Kind = Operation::Kind;

void throw_if_nothing_can_be_created(Fault fault, std::string_view path, std::string_view action) {
  throw_if_stopped(fault == Fault::disk_full ? Fault::no_space : fault, path, action);
}

class SimMedium final : public Medium {
 public:
  SimMedium(const fs::path& path, const Options& options, std::shared_ptr<Recorder> recorder)
      : recorder_(std::make_shared<StoreRecorder>(std::move(recorder))),
        keeps_caches_(options.domain == Options::Domain::caches) {
    const std::lock_guard turn(*recorder_);
    std::error_code error;
    const bool is_new = !fs::exists(path, error) && !error && options.create && !options.readonly;
    if (is_new) {
      throw_if_nothing_can_be_created(recorder_->next_fault(), path.string(), "create the heap's directory");
    }
    real_ = open_unrecorded_medium(path, options);
    directory_ = fs::canonical(path, error);
    if (error) fail_system(error.value(), path.string(), "resolve the path");
    if (real_->lines() != nullptr) lines_ = recorder_->make_lines(*real_->lines(), directory_);
    if (is_new) {
      has_observed_ = true;
      record({.kind = Kind::observe});
      record({.kind = Kind::make_directory});
    }
  }

  [[nodiscard]] const std::string& path() const override { return real_->path(); }
  [[nodiscard]] std::vector<std::string> list() const override { return real_->list(); }

  std::unique_ptr<File> open(std::string_view name, Access access) override {
    const std::lock_guard turn(*recorder_);
    return wrap(real_->open(name, access), Kind::open, name, access);
  }

  std::unique_ptr<File> open_or_create(std::string_view name) override {
    const std::lock_guard turn(*recorder_);
    if (auto file = real_->open(name, Access::write)) {
      return wrap(std::move(file), Kind::open, name, Access::write);
    }
    throw_if_nothing_can_be_created(begin_change(), path_of(name), "open");
    return wrap(real_->open_or_create(name), Kind::create, name, Access::write);
  }

  void rename(std::string_view from, std::string_view to) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(begin_change(), path_of(from), "rename");
    real_->rename(from, to);
    record({.kind = Kind::rename, .name = std::string(from), .new_name = std::string(to)});
  }

  void remove(std::string_view name) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(begin_change(), path_of(name), "remove");
    real_->remove(name);
    record({.kind = Kind::remove, .name = std::string(name)});
  }

  void sync_from(CallSite site) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(begin_change(), path(), "sync the directory");
    real_->sync(site);
    record({.kind = Kind::sync_directory, .site = describe_site(site)});
  }

  void sync_parent_from(CallSite site) override {
    const std::lock_guard turn(*recorder_);
    throw_if_stopped(begin_change(), path(), "sync the parent directory");
    real_->sync_parent(site);
    record({.kind = Kind::sync_parent, .site = describe_site(site)});
  }

  [[nodiscard]] Lines* lines() const override { return lines_.get(); }
  [[nodiscard]] std::uint64_t tear_bytes() const override { return real_->tear_bytes(); }

  [[nodiscard]] bool explores_crashes() const override { return true; }

  bool wants_checkpoint() override {
    if (!has_seen_section_.exchange(true)) {
      const std::lock_guard turn(*recorder_);
      record({.kind = Kind::first_section});
    }
    return recorder_->wants_checkpoint();
  }

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const {
    return format_text("{}/{}", path(), name);
  }

  void record(Operation operation) {
    operation.directory = directory_;
    recorder_->append(std::move(operation));
  }

  // Not at the open: readers, and directories that turn out to be no heap, need no copy in the trace.
  void observe_once() {
    if (has_observed_) return;
    record({.kind = Kind::observe, .found = read_snapshot(directory_)});
    has_observed_ = true;
  }

  Fault begin_change() {
    observe_once();
    return recorder_->next_fault();
  }

  std::unique_ptr<File> wrap(std::unique_ptr<File> file, Kind kind, std::string_view name, Access access) {
    if (!file) return nullptr;
    if (access == Access::write) observe_once();
    const Operation opening{.kind = kind,
                            .directory = directory_,
                            .name = std::string(name),
                            .handle = random_word(),
                            .is_streamed = tear_bytes() == line_bytes,
                            .keeps_caches = keeps_caches_};
    record(opening);
    return make_sim_file(std::move(file), recorder_, opening);
  }

  std::shared_ptr<StoreRecorder> recorder_;
  bool keeps_caches_;
  std::unique_ptr<Medium> real_;
  std::unique_ptr<Lines> lines_;
  std::string directory_;
  bool has_observed_ = false;  // Guarded by the recorder's lock.
  std::atomic<bool> has_seen_section_ = false;
};

// The output goes to a file, so the C library would hold it back, and the check would be told too little.
void flush_output_by_line() {
  static std::once_flag once;
  std::call_once(once, [] {
    std::fflush(stdout);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
  });
}

}  // namespace

std::unique_ptr<Medium> open_sim_medium(const fs::path& path, const Options& options,
                                        std::shared_ptr<Recorder> recorder) {
  return std::make_unique<SimMedium>(path, options, std::move(recorder));
}

std::shared_ptr<Recorder> find_recorder(const Options& options) {
  if (options.medium == Options::Medium::sim || options.medium == Options::Medium::sim_dax) {
    if (auto recorder = MemoryRecorder::current()) return recorder;
  }
  const char* const directory = ::secure_getenv(recording_variable);
  if (directory == nullptr || *directory == '\0') return nullptr;
  flush_output_by_line();
  return join_recording(directory);
}

}  // namespace perdure::sim
