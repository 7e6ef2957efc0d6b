#include <algorithm>

#include "cli/stream/commands.hpp"
#include "cli/stream/store_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class StreamVerify final : public Command {
 public:
  void declare(Arguments& arguments) override {
    store_.declare(arguments, StoreArguments::Reach::local);
    arguments.flag("--allow-missing", allows_missing_, "Other ranks may be on other hosts' disks");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    ranks_ = store_.ranks();
    ProgressLine progress("MiB verified");
    for (const int rank : ranks_) check(rank, progress);
    progress.clear();
    for (int rank = 0; rank < rank_count_; ++rank) {
      if (!std::ranges::binary_search(ranks_, rank)) missing_.push_back(static_cast<std::uint64_t>(rank));
    }
    if (!missing_.empty() && !allows_missing_) total_.problems.push_back(describe_missing());
    json_ ? print_as_json() : print_as_text();
    return total_.problems.empty() ? Exit::success : Exit::negative;
  }

 private:
  void check(int rank, ProgressLine& progress) {
    try {
      const StoreReport report = Store::verify(
          store_.path(), rank, store_.options(),
          [&](std::uint64_t checked_bytes) { progress((total_.checked_bytes + checked_bytes) >> 20, 0); });
      total_.problems.insert(total_.problems.end(), report.problems.begin(), report.problems.end());
      total_.versions += report.versions;
      total_.checked_bytes += report.checked_bytes;
      rank_count_ = std::max(rank_count_, store_.open_reader(rank).status().ranks);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found && error.code() != ErrorCode::damaged) throw;
      const std::string problem = error.code() == ErrorCode::damaged
                                      ? error.what()
                                      : format_text("the directory of rank {} holds no store", rank);
      if (std::ranges::count(total_.problems, problem) == 0) total_.problems.push_back(problem);
    }
  }

  [[nodiscard]] std::string describe_missing() const {
    std::string list;
    for (std::size_t first = 0, last = 0; first < missing_.size(); first = ++last) {
      while (last + 1 < missing_.size() && missing_[last + 1] == missing_[last] + 1) ++last;
      list += format_text("{}{}", first == 0 ? "" : ", ", missing_[first]);
      if (last > first) list += format_text(" to {}", missing_[last]);
    }
    return format_text("missing here, of {} ranks: {}", rank_count_, list);
  }

  void print_as_text() const {
    for (const std::string& problem : total_.problems) print_line("{}", printable(problem));
    if (!missing_.empty() && allows_missing_) print_line("{}", describe_missing());
    if (total_.problems.empty()) {
      print_line(
          "{} is sound: checked {} in {} of {}", escaped(store_.path()), format_size(total_.checked_bytes),
          count_of(static_cast<std::uint64_t>(total_.versions), "version"), count_of(ranks_.size(), "rank"));
    } else {
      print_line("{} is damaged: {}", escaped(store_.path()), count_of(total_.problems.size(), "problem"));
    }
  }

  void print_as_json() const {
    JsonObject()
        .bytes("path", store_.path())
        .boolean("sound", total_.problems.empty())
        .numbers("ranks", std::vector<std::uint64_t>(ranks_.begin(), ranks_.end()))
        .numbers("missing_ranks", missing_)
        .integer("versions", total_.versions)
        .number("checked_bytes", total_.checked_bytes)
        .texts("problems", total_.problems)
        .print();
  }

  StoreArguments store_;
  bool allows_missing_ = false;
  bool json_ = false;
  std::vector<int> ranks_;
  std::vector<std::uint64_t> missing_;
  int rank_count_ = 0;
  StoreReport total_;
};

}  // namespace

const CommandEntry stream_verify_command = {"verify", "Check every checksum of every rank",
                                            make_command<StreamVerify>};

}  // namespace perdure::cli
