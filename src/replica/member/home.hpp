#pragma once

#include <perdure/replica/member.hpp>

#include <map>
#include <memory>
#include <mutex>

#include "replica/client/inquiry.hpp"
#include "replica/machine/machine.hpp"
#include "replica/member/identity.hpp"

namespace perdure::replica {

/// What a member's threads share: its directory, its machine, and what it knows of the cluster. Any thread
/// may call any member.
class Home {
 public:
  /// As the loop last saw it.
  struct View {
    bool is_leader = false;
    MemberId leader = 0;
    std::uint64_t term = 0;
    std::uint64_t snapshot = 0;
    std::vector<Seat> seats{};
  };

  struct Copying {
    bool is_under_way = false;
    std::uint64_t copies = 0;
    std::uint64_t done_bytes = 0;
    std::uint64_t total_bytes = 0;
  };

  /// Opens the directory, and makes it a member's. The options have been checked.
  Home(const std::filesystem::path& path, Service& service, MemberOptions options);

  [[nodiscard]] const MemberOptions& options() const { return options_; }
  [[nodiscard]] Seat self() const { return {id_, options_.address}; }
  [[nodiscard]] Machine& machine() const { return *machine_; }
  [[nodiscard]] Medium& directory() const { return *directory_; }
  [[nodiscard]] std::filesystem::path log_directory() const { return path_ / "raft"; }

  [[nodiscard]] Identity identity() const;
  // These two are durable on return.
  void note_cluster(const Uuid& cluster, std::vector<Seat> founders);
  void note_log();
  /// Whether the heap has a state that the cluster's log continues.
  [[nodiscard]] bool has_state() const;

  [[nodiscard]] View view() const;
  void set_view(View view);
  void set_copying(const Copying& copying);

  /// A member may have moved since it got its seat. Whenever it calls, it says where it is.
  void note_address(MemberId id, const std::string& address);
  /// Where that member is, as far as this one knows.
  [[nodiscard]] std::string address_of(const Seat& seat) const;
  /// Of all other members that it has heard of, the leader first.
  [[nodiscard]] std::vector<std::string> other_addresses() const;

  [[nodiscard]] Asker asker(Purpose purpose) const;
  [[nodiscard]] Answer status() const;

  template <class... Args>
  void log(fmt::format_string<Args...> pattern, Args&&... args) const {
    options_.on_log(format_erased(pattern, fmt::make_format_args(args...)));
  }
  /// For what would repeat at each retry: logs it unless it has done so lately.
  void complain(const std::string& line);

 private:
  Identity first_identity(const Heap& heap) const;
  void check_identity() const;

  std::filesystem::path path_;
  MemberOptions options_;
  std::string service_name_;
  std::unique_ptr<Medium> directory_;
  std::unique_ptr<Machine> machine_;
  MemberId id_ = 0;

  mutable std::mutex mutex_;
  Identity identity_;
  View view_;
  Copying copying_;
  std::map<MemberId, std::string> addresses_;
  std::map<std::string, Clock::time_point> complaints_;
};

}  // namespace perdure::replica
