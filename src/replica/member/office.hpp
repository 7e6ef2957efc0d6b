#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "replica/consensus/consensus.hpp"
#include "replica/machine/applier.hpp"
#include "replica/member/copying.hpp"
#include "replica/member/door.hpp"
#include "replica/member/sequencer.hpp"

namespace perdure::replica {

/// All that a member does on its event loop. Requests pass from the door to the sequencer and into the log,
/// committed entries from the log to the applier, and replies back to the door.
class Office final : Consensus::Host, Door::Host {
 public:
  /// `on_failure` may be called on any thread, and must lead to `request_stop`.
  Office(Home& home, std::vector<net::Listener> listeners,
         std::function<void(std::exception_ptr)> on_failure);
  Office(const Office&) = delete;
  Office& operator=(const Office&) = delete;
  ~Office();

  // For the loop's thread.

  /// Opens the log if the member has one.
  void open();
  /// Serves until it is told to stop.
  void run();
  /// Ends all connections, and closes the log.
  void close();

  // For any thread.

  CatchUp& catch_up() { return catch_up_; }
  /// Once the heap has the cluster's state.
  void request_log();
  void request_stop(bool hands_over);

 private:
  void apply(std::uint64_t position, Bytes entry) override;
  bool is_durable(std::uint64_t position) override;
  void on_behind(MemberId leader, std::uint64_t position) override;
  void on_change() override;
  void on_failure(std::exception_ptr failure) override { on_failure_(std::move(failure)); }
  void on_restart_wanted() override;
  net::Socket connect(const Seat& seat) override;

  Welcome admit(const Hello& hello) override;
  void take_over(const Hello& hello, net::Socket socket) override;
  void on_frame(const std::shared_ptr<Outlet>& outlet, const net::Frame& frame) override;
  [[nodiscard]] bool is_full() const override { return sequencer_.is_full(); }
  void complain(const std::string& line) override { home_.complain(line); }

  /// For callbacks, which must not throw.
  template <class Step>
  void guard(Step step) noexcept;
  void open_log();
  [[nodiscard]] bool leads() const { return consensus_ && consensus_->is_leader(); }
  void serve_as_leader(const std::shared_ptr<Outlet>& outlet, const net::Frame& frame);
  void answer(const std::shared_ptr<Outlet>& outlet, const Question& question);
  Encoder redirect();
  void deliver_results();
  void before_wait();
  [[nodiscard]] bool are_jobs_due();
  [[nodiscard]] bool has_handed_over();
  void on_tick();
  void publish_view();

  Home& home_;
  std::function<void(std::exception_ptr)> on_failure_;
  net::Loop loop_;
  net::Doorbell bell_;
  std::atomic<bool> is_log_wanted_ = false;
  std::atomic<bool> is_stop_wanted_ = false;
  std::atomic<bool> hands_over_ = true;
  bool is_restart_wanted_ = false;
  std::optional<Clock::time_point> handover_deadline_;

  Sequencer sequencer_;
  std::vector<Job> jobs_;
  Clock::time_point jobs_pushed_;
  Applier applier_;
  CatchUp catch_up_;
  std::unique_ptr<Donor> donor_;
  std::unique_ptr<Door> door_;
  std::unique_ptr<Medium> log_directory_;
  std::unique_ptr<Consensus> consensus_;

  net::BeforeWait before_wait_;
  net::Timer timer_;
  Clock::time_point next_chores_;
  MemberId announced_leader_ = 0;
  bool has_announced_divergence_ = false;
};

}  // namespace perdure::replica
