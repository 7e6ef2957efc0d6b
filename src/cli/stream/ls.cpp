#include <algorithm>

#include "cli/stream/commands.hpp"
#include "cli/stream/listing.hpp"
#include "cli/stream/store_arguments.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

class StreamLs final : public Command {
 public:
  void declare(Arguments& arguments) override {
    store_.declare(arguments, StoreArguments::Reach::local_or_remote);
    version_.declare(arguments, "Show only this version, or latest, with its arrays");
    declare_rank(arguments, rank_, "Show only this rank");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    for (const int rank : rank_ ? std::vector{*rank_} : store_.ranks()) {
      try {
        list(store_.open_reader(rank));
      } catch (const Error& error) {
        // One bad rank should not hide the others.
        if (rank_ || (error.code() != ErrorCode::damaged && error.code() != ErrorCode::not_found)) throw;
        warn(error.what(), Exit::error);
      }
    }
    if (json_) JsonObject().bytes("path", store_.path()).objects("ranks", ranks_).print();
    return exit_;
  }

 private:
  void list(Store store) {
    const std::int64_t latest = store.latest();
    const StoreStatus status = store.status();
    if (!json_) print_rank(status);
    std::vector<JsonObject> versions;
    if (version_.is_given()) {
      list_version(store, version_.number().value_or(latest), versions);
    } else {
      for (auto version = std::max<std::int64_t>(status.oldest, 1); version <= status.durable; ++version) {
        list_version(store, version, versions);
      }
    }
    if (json_) ranks_.push_back(json_of_rank(status, versions));
    if (status.cut_off == 0) return;
    warn(format_text("warning: rank {} is cut short, and has lost {} after version {}", status.rank,
                     count_of(static_cast<std::uint64_t>(status.cut_off), "version"), status.durable),
         Exit::success);
  }

  void list_version(const Store& store, std::int64_t version, std::vector<JsonObject>& versions) {
    try {
      const VersionInfo info = store.describe(version);
      json_ ? versions.push_back(json_of_version(info, version_.is_given()))
            : print_version(info, version_.is_given());
    } catch (const Error& error) {
      if (!is_absence(error)) throw;
      // Otherwise the writer has only just dropped it.
      if (version_.is_given()) warn(error.what(), Exit::negative);
    }
  }

  void warn(std::string_view message, Exit exit) {
    flush_output();
    print_message(message);
    exit_ = std::max(exit_, exit);
  }

  StoreArguments store_;
  VersionArgument version_;
  std::optional<int> rank_;
  bool json_ = false;
  std::vector<JsonObject> ranks_;
  Exit exit_ = Exit::success;
};

}  // namespace

const CommandEntry stream_ls_command = {"ls", "List the ranks and their versions, or a version's arrays",
                                        make_command<StreamLs>};

}  // namespace perdure::cli
