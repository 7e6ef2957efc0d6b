#include "net/loop.hpp"

#include <uv.h>

#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace perdure::net {

struct HandleState {
  uv_any_handle uv{};
  Callback callback;
  std::function<void(Readiness)> on_ready;
  Readiness interest;
};

namespace {

void check_uv(int status, std::string_view action) {
  if (status < 0) fail(ErrorCode::io, "cannot {}: {}", action, uv_strerror(status));
}

/// `initialise` makes libuv know the handle. Only from then on does it need closing.
template <class Initialise>
Handle make_handle(Callback callback, Initialise initialise) {
  auto state = std::make_unique<HandleState>();
  state->callback = std::move(callback);
  check_uv(initialise(state->uv), "add to an event loop");
  state->uv.handle.data = state.get();
  return Handle(state.release());
}

template <class UvHandle, class... Ignored>
void call_back(UvHandle* handle, Ignored... /*ignored*/) noexcept {
  static_cast<HandleState*>(handle->data)->callback();
}

void call_ready(uv_poll_t* poll, int status, int events) noexcept {
  auto& state = *static_cast<HandleState*>(poll->data);
  if (status < 0) state.interest = {};  // libuv has stopped watching.
  state.on_ready({status < 0 || (events & UV_READABLE) != 0, status < 0 || (events & UV_WRITABLE) != 0});
}

}  // namespace

void HandleCloser::operator()(HandleState* state) const noexcept {
  uv_close(&state->uv.handle, [](uv_handle_t* closed) { delete static_cast<HandleState*>(closed->data); });
}

Loop::Loop() : loop_(std::make_unique<uv_loop_t>()) { check_uv(uv_loop_init(get()), "make an event loop"); }

Loop::~Loop() {
  // Handles finish closing on a turn of the loop, and a pending `stop` uses one up.
  while (uv_loop_close(get()) == UV_EBUSY) uv_run(get(), UV_RUN_NOWAIT);
}

void Loop::run() { uv_run(get(), UV_RUN_DEFAULT); }
void Loop::stop() { uv_stop(get()); }

Watcher::Watcher(Loop& loop, int descriptor, std::function<void(Readiness)> on_ready)
    : handle_(make_handle(
          {}, [&](uv_any_handle& uv) { return uv_poll_init(loop.get(), &uv.poll, descriptor); })) {
  handle_->on_ready = std::move(on_ready);
}

void Watcher::watch(Readiness interest) {
  if (std::exchange(handle_->interest, interest) == interest) return;
  const int events = (interest.can_read ? UV_READABLE : 0) | (interest.can_write ? UV_WRITABLE : 0);
  check_uv(uv_poll_start(&handle_->uv.poll, events, call_ready), "watch a socket");
}

Timer::Timer(Loop& loop, Callback on_time)
    : handle_(make_handle(std::move(on_time),
                          [&](uv_any_handle& uv) { return uv_timer_init(loop.get(), &uv.timer); })) {}

void Timer::start(std::chrono::milliseconds delay) {
  if (uv_is_active(&handle_->uv.handle) != 0) return;
  uv_timer_start(&handle_->uv.timer, call_back<uv_timer_t>, static_cast<std::uint64_t>(delay.count()), 0);
}

Doorbell::Doorbell(Loop& loop, Callback on_ring)
    : handle_(make_handle(std::move(on_ring), [&](uv_any_handle& uv) {
        return uv_async_init(loop.get(), &uv.async, call_back<uv_async_t>);
      })) {}

void Doorbell::ring() { uv_async_send(&handle_->uv.async); }

RoundEnd::RoundEnd(Loop& loop, Callback on_end)
    : handle_(make_handle(std::move(on_end),
                          [&](uv_any_handle& uv) { return uv_check_init(loop.get(), &uv.check); })) {
  uv_check_start(&handle_->uv.check, call_back<uv_check_t>);
}

BeforeWait::BeforeWait(Loop& loop, Callback on_wait)
    : handle_(make_handle(std::move(on_wait),
                          [&](uv_any_handle& uv) { return uv_prepare_init(loop.get(), &uv.prepare); })) {
  uv_prepare_start(&handle_->uv.prepare, call_back<uv_prepare_t>);
}

SignalWatcher::SignalWatcher(Loop& loop, int signal_number, Callback on_signal)
    : handle_(make_handle(std::move(on_signal),
                          [&](uv_any_handle& uv) { return uv_signal_init(loop.get(), &uv.signal); })) {
  check_uv(uv_signal_start(&handle_->uv.signal, call_back<uv_signal_t, int>, signal_number),
           "watch a signal");
}

}  // namespace perdure::net
