#include <perdure/replica/member.hpp>

#include <future>
#include <mutex>

#include "replica/member/office.hpp"
#include "replica/member/steward.hpp"
#include "replica/options.hpp"

namespace perdure::replica {

class Member::Runtime {
 public:
  Runtime(const std::filesystem::path& path, Service& service, MemberOptions options,
          std::vector<net::Listener> listeners)
      : home_(path, service, std::move(options)),
        office_(home_, std::move(listeners), failure_handler()),
        steward_(home_, office_.catch_up(), [this] { office_.request_log(); }, failure_handler()) {
    std::future<void> opened = opened_.get_future();
    thread_ = start_background_thread("perdure-member", [this] { serve(); });
    try {
      opened.get();
    } catch (...) {
      thread_.join();
      throw;
    }
  }
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  ~Runtime() {
    try {
      stop();
    } catch (const std::exception&) {
      return;  // Nobody is left to tell.
    }
  }

  void stop() {
    const std::lock_guard stopping(stop_mutex_);
    if (!thread_.joinable()) return;
    is_told_to_stop_ = true;
    office_.request_stop(true);
    thread_.join();
    try {
      home_.machine().close();
    } catch (const std::exception&) {
      note_failure(std::current_exception());
    }
    const std::lock_guard lock(failure_mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  [[nodiscard]] MemberStatus status() const { return home_.status().status; }

 private:
  std::function<void(std::exception_ptr)> failure_handler() {
    return [this](std::exception_ptr failure) { note_failure(std::move(failure)); };
  }

  void note_failure(std::exception_ptr failure) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_) failure_ = std::move(failure);
    office_.request_stop(false);
  }

  void serve() {
    try {
      office_.open();
      steward_.start();
    } catch (...) {
      office_.close();
      return opened_.set_exception(std::current_exception());
    }
    opened_.set_value();
    try {
      office_.run();
    } catch (...) {
      note_failure(std::current_exception());
    }
    office_.close();
    steward_.stop();
    if (!is_told_to_stop_) home_.options().on_stop();
  }

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  Home home_;
  Office office_;
  Steward steward_;

  std::promise<void> opened_;
  std::mutex stop_mutex_;
  std::atomic<bool> is_told_to_stop_ = false;
  std::thread thread_;
};

Member Member::start(const std::filesystem::path& path, Service& service, MemberOptions options) {
  options = checked(std::move(options));
  // First, so that a port in use leaves no heap behind.
  std::vector<net::Listener> listeners = bind_door(options.listen, !options.secret.empty());
  return Member(std::make_unique<Runtime>(path, service, std::move(options), std::move(listeners)));
}

Member::Member(std::unique_ptr<Runtime> runtime) noexcept : runtime_(std::move(runtime)) {}
Member::Member(Member&& other) noexcept = default;
Member& Member::operator=(Member&& other) noexcept = default;
Member::~Member() = default;

void Member::stop() {
  if (runtime_) runtime_->stop();
}

MemberStatus Member::status() const {
  if (!runtime_) fail(ErrorCode::misuse, "the member has been moved from");
  return runtime_->status();
}

}  // namespace perdure::replica
