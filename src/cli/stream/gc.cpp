#include <algorithm>

#include "base/error.hpp"
#include "cli/stream/commands.hpp"
#include "cli/stream/store_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class StreamGc final : public Command {
 public:
  void declare(Arguments& arguments) override {
    store_.declare(arguments, StoreArguments::Reach::local);
    arguments.option("--keep", "N", keep_, "How many of the newest versions stay (default: 2)");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    StoreOptions options = store_.options();
    if (keep_ == 0) fail(ErrorCode::invalid_argument, "--keep takes a number from 1 up");
    if (keep_)
      options.keep = static_cast<std::int64_t>(std::min<std::uint64_t>(*keep_, StoreOptions::all_versions));
    const std::vector<int> ranks = store_.ranks();
    std::vector<JsonObject> collected;
    std::uint64_t total_bytes = 0;
    ProgressLine progress("Collecting");
    for (std::size_t done = 0; done < ranks.size(); ++done) {
      try {
        const std::uint64_t freed_bytes = Store::collect(store_.path(), ranks[done], options);
        total_bytes += freed_bytes;
        collected.emplace_back().integer("rank", ranks[done]).number("freed_bytes", freed_bytes);
      } catch (const Error& error) {
        progress.clear();
        print_message(error.what());
      }
      progress(done + 1, ranks.size());
    }
    progress.clear();
    if (collected.empty()) return Exit::error;
    if (json_) {
      JsonObject()
          .bytes("path", store_.path())
          .number("freed_bytes", total_bytes)
          .objects("ranks", collected)
          .print();
    } else {
      print_line("Freed {} in {} of {}", format_size(total_bytes), count_of(collected.size(), "rank"),
                 escaped(store_.path()));
    }
    return collected.size() == ranks.size() ? Exit::success : Exit::error;
  }

 private:
  StoreArguments store_;
  std::optional<std::uint64_t> keep_;
  bool json_ = false;
};

}  // namespace

const CommandEntry stream_gc_command = {"gc", "Drop old versions from a store that nobody is writing",
                                        make_command<StreamGc>};

}  // namespace perdure::cli
