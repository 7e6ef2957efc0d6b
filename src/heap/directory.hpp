#pragma once

// A heap's directory: how it comes to exist, and how one writer and many readers share it.
//
// Crash invariants:
//  1. The name `header.new` is durable before any other file is made, so a directory that has it and no
//     `header` is an unfinished creation, which may be started again. One with neither is never touched.
//  2. All other files and names are durable before `header.new` becomes `header`.
//  3. That rename is durable before a writer uses the heap, whoever made it.
//
// Processes signal through locks on `header`, which end with their holder and write nothing to the disk.

#include <perdure/detail/function_ref.hpp>
#include <perdure/options.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/uuid.hpp"
#include "medium/medium.hpp"

namespace perdure::detail {

constexpr Options::Engine engine_or_default(const Options& options) {
  return options.engine.value_or(Options::Engine::checkpoint);
}

/// Whether the program changes the heap's file itself, and not a copy.
constexpr bool is_in_place(std::optional<Options::Engine> engine) {
  return engine == Options::Engine::undo || engine == Options::Engine::incll ||
         engine == Options::Engine::clobber;
}

class HeapDirectory {
 public:
  /// A file of this name makes the heap one of a cluster's members.
  static constexpr std::string_view member_name = "member";

  /// Makes the engine's files, each durable, in a directory that is being created.
  using Populate = FunctionRef<void(Medium&, const Uuid&)>;

  enum class Existing { open, refuse };
  /// A process's checkpoints have the same files, under another magic number.
  enum class Content { heap, process };

  /// Opens the heap, taking the writer's lock unless `readonly`. Creates it if `options` allow.
  HeapDirectory(const std::filesystem::path& path, const Options& options, Existing existing,
                Populate populate, Content content = Content::heap);

  [[nodiscard]] Medium& medium() const { return *medium_; }
  [[nodiscard]] const Uuid& uuid() const { return uuid_; }
  [[nodiscard]] Options::Engine engine() const { return engine_; }

  /// For a reader of a heap that is changed in place: throws if there is a writer, and lets none in later.
  void exclude_writers(const Options& options);

  /// For the writer: tells readers that `epoch` is durable. What they find in the log beyond may not be.
  void publish_epoch(std::uint64_t epoch);
  /// What the present writer has published, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> published_epoch() const;

  /// For a reader: asks that the image not be folded past `epoch`. Replaces an earlier pin.
  void pin_epoch(std::uint64_t epoch);
  void unpin();
  [[nodiscard]] bool is_pinned_before(std::uint64_t epoch) const;

 private:
  bool try_open(const Options& options, Existing existing, Populate populate);
  void require_room_for_creation(const std::vector<std::string>& names) const;
  void create(Populate populate);
  void read_header(Access access);
  void lock_for_writing(const Options& options);
  void lock(LockRange range, Access access, const Options& options);

  std::unique_ptr<Medium> medium_;
  Content content_;
  std::unique_ptr<File> header_;
  Uuid uuid_;
  Options::Engine engine_;
  std::optional<std::uint64_t> pinned_epoch_;
};

}  // namespace perdure::detail
