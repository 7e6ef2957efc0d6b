#include <perdure/replica/client.hpp>

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <mutex>

#include "replica/client/lines.hpp"

namespace perdure::replica {

class AsyncClient::Courier {
 public:
  Courier(std::string_view service, ClientOptions options)
      : lines_(service, std::move(options)), bell_([] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }) {
    if (!bell_) fail_system(errno, "a client", "make an eventfd");
    thread_ = start_background_thread("perdure-client", [this] { run(); });
  }
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  ~Courier() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    ::eventfd_write(bell_.get(), 1);
    thread_.join();
  }

  void submit(bool is_update, std::string_view request, Callback on_reply) {
    check_request_size(request);
    Parcel parcel = {is_update, std::string(request), std::move(on_reply)};
    std::unique_lock lock(mutex_);
    inbox_.push_back(std::move(parcel));
    const bool is_first = inbox_.size() == 1;
    lock.unlock();
    if (is_first) ::eventfd_write(bell_.get(), 1);
  }

 private:
  struct Parcel {
    bool is_update;
    std::string request;
    Callback on_reply;
  };

  void run() {
    while (take_inbox()) {
      while (lines_.size() != 0 && deliver_one()) continue;
      pollfd bell = {bell_.get(), POLLIN, 0};
      ::poll(&bell, 1, -1);
    }
    const Error failure(ErrorCode::unavailable, "the client was closed, and an update may still take effect");
    // A callback may submit more.
    for (; !callbacks_.empty(); take_inbox()) call_back({}, &failure);
  }

  /// False if the client is to stop.
  bool take_inbox() {
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    std::unique_lock lock(mutex_);
    taken_.swap(inbox_);
    const bool is_stopping = is_stopping_;
    lock.unlock();
    for (Parcel& parcel : taken_) {
      lines_.push(parcel.is_update, parcel.request);
      callbacks_.push_back(std::move(parcel.on_reply));
    }
    taken_.clear();
    return !is_stopping;
  }

  /// False if the bell has rung instead.
  bool deliver_one() {
    std::optional<std::string_view> reply;
    try {
      reply = lines_.await(bell_.get());
    } catch (const Error& failure) {
      call_back({}, &failure);
      return true;
    }
    if (reply) call_back(*reply, nullptr);
    return reply.has_value();
  }

  void call_back(std::string_view reply, const Error* failure) {
    if (callbacks_.front()) callbacks_.front()(reply, failure);
    callbacks_.pop_front();
  }

  Lines lines_;
  std::deque<Callback> callbacks_;
  std::vector<Parcel> taken_;
  Descriptor bell_;

  std::mutex mutex_;
  std::vector<Parcel> inbox_;
  bool is_stopping_ = false;
  std::thread thread_;
};

AsyncClient::AsyncClient(std::string_view service, ClientOptions options)
    : courier_(std::make_unique<Courier>(service, std::move(options))) {}
AsyncClient::AsyncClient(AsyncClient&& other) noexcept = default;
AsyncClient& AsyncClient::operator=(AsyncClient&& other) noexcept = default;
AsyncClient::~AsyncClient() = default;

void AsyncClient::update(std::string_view request, Callback on_reply) {
  courier_->submit(true, request, std::move(on_reply));
}

void AsyncClient::read(std::string_view request, Callback on_reply) {
  courier_->submit(false, request, std::move(on_reply));
}

}  // namespace perdure::replica
