#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/stream/assembly.hpp"
#include "cli/stream/commands.hpp"
#include "cli/stream/npy.hpp"
#include "cli/stream/output_file.hpp"
#include "cli/stream/store_arguments.hpp"
#include "cli/support/daemon.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class StreamGet final : public Command {
 public:
  void declare(Arguments& arguments) override {
    store_.declare(arguments, StoreArguments::Reach::local_or_remote);
    arguments.positional("NAME", name_, "The array");
    version_.declare(arguments, "The version (default: latest)");
    declare_rank(arguments, rank_, "Whose part to get (default: 0)");
    arguments.flag("--global", is_global_,
                   "Assemble the whole array from all ranks, by their global offsets");
    arguments.option("-o,--output", "FILE", output_, "The .npy file to write (default: standard output)");
  }

  Exit run() override {
    if (is_global_ && rank_) fail(ErrorCode::invalid_argument, "give --global or --rank, and not both");
    if (output_ == "-" && ::isatty(STDOUT_FILENO) != 0) {
      fail(ErrorCode::invalid_argument, "a .npy file is not for a terminal. Give -o FILE, or redirect it");
    }
    open_ranks();
    std::vector<ArrayPart> parts;
    try {
      parts = find_parts();
    } catch (const Error& error) {
      if (!is_absence(error)) throw;
      print_message(error.what());
      return Exit::negative;
    }
    write(Assembly(name_, std::move(parts)));
    return Exit::success;
  }

 private:
  struct Rank {
    int number;
    Store store;
    std::int64_t latest = 0;
    decltype(VersionInfo::time) version_time{};
  };

  void open_ranks() {
    constexpr std::uint64_t files_per_rank = 16;
    const std::vector<int> numbers = is_global_ ? store_.ranks() : std::vector{rank_.value_or(0)};
    allow_open_files(files_per_rank * (numbers.size() + 1));
    chosen_ = version_.number().value_or(StoreOptions::all_versions);
    for (const int number : numbers) {
      Rank& rank = ranks_.emplace_back(Rank{number, store_.open_reader(number)});
      // Or a writer could collect the version that all have, while the other ranks are being opened.
      if (is_global_) rank.store.wait(0, std::chrono::milliseconds(0));
    }
    for (Rank& rank : ranks_) {
      rank.latest = rank.store.latest();
      if (!version_.number()) chosen_ = std::min(chosen_, rank.latest);
    }
  }

  std::vector<ArrayPart> find_parts() {
    std::vector<ArrayPart> parts;
    std::optional<std::uint64_t> timeline;
    for (Rank& rank : ranks_) {
      // The latest is held already. A wait holds an older one, but with it all that a writer adds meanwhile.
      if (is_global_ || chosen_ < rank.latest) rank.store.wait(chosen_ - 1, std::chrono::milliseconds(0));
      const VersionInfo info = rank.store.describe(chosen_);
      rank.version_time = info.time;
      if (std::exchange(timeline, info.timeline).value_or(info.timeline) != info.timeline) {
        fail(ErrorCode::schema_mismatch,
             "version {} of rank {} is of another run than that of rank {}. Its directory may have missed a "
             "restart",
             chosen_, rank.number, ranks_.front().number);
      }
      const auto array = std::ranges::find(info.arrays, name_, &ArrayInfo::name);
      if (array == info.arrays.end()) continue;
      parts.push_back(
          {rank.number, array->layout, [this, &rank](std::uint64_t offset_bytes, MutableBytes out) {
             rank.store.read(name_, chosen_, offset_bytes, out);
           }});
    }
    if (parts.empty()) {
      fail(ErrorCode::not_found, "version {} of {}{} has no array {}", chosen_, escaped(store_.path()),
           is_global_ ? "" : format_text(", rank {},", ranks_.front().number), excerpt(name_));
    }
    ArrayLayout& first = parts.front().layout;
    if (!is_global_) {
      first.global_offset = first.global_shape = {};
    } else if (const int count = ranks_.front().store.status().ranks;
               count > std::ssize(ranks_) &&
               std::ranges::count(first.global_shape, 0) == std::ssize(first.global_shape)) {
      fail(ErrorCode::invalid_argument,
           "only {} of {} ranks are here, and {} has no global shape to show a gap", ranks_.size(), count,
           excerpt(name_));
    }
    return parts;
  }

  void write(Assembly array) const {
    OutputFile file(output_);
    file.write(npy_header(array.layout()));
    const std::uint64_t size_bytes = array.layout().size_bytes();
    std::vector<char> room(std::min(size_bytes, 8 * mib));
    ProgressLine progress("Writing");
    for (std::uint64_t at = 0; at < size_bytes; at += room.size()) {
      const std::span<char> piece = std::span(room).first(std::min(room.size(), size_bytes - at));
      array.read(at, std::as_writable_bytes(piece));
      file.write({piece.data(), piece.size()});
      progress(at + piece.size(), size_bytes);
    }
    for (const Rank& rank : ranks_) {
      if (rank.store.describe(chosen_).time == rank.version_time) continue;
      fail(ErrorCode::conflict, "a restart replaced version {} while it was being read. Try again", chosen_);
    }
    file.finish();
  }

  StoreArguments store_;
  std::string name_;
  VersionArgument version_;
  std::optional<int> rank_;
  bool is_global_ = false;
  std::string output_ = "-";
  std::vector<Rank> ranks_;
  std::int64_t chosen_ = 0;
};

}  // namespace

const CommandEntry stream_get_command = {"get", "Write an array as a NumPy .npy file",
                                         make_command<StreamGet>};

}  // namespace perdure::cli
