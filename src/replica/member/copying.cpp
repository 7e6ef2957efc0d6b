#include "replica/member/copying.hpp"

#include <algorithm>

#include "heap/replication.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

using std::chrono::seconds;

struct Offer {
  /// The copy is at this position or later, and the entries start after it.
  std::uint64_t least_position;
  detail::checkpoint::Outline outline;
};

constexpr std::size_t max_copy_frame_bytes = 16 * mib;
/// The receiver reads nothing while it closes one heap and opens another.
constexpr seconds longest_send{300};

}  // namespace

Donor::~Donor() {
  for (const auto& [id, open] : channels_) {
    if (const std::shared_ptr<net::Channel> channel = open.lock()) channel->socket().shut_down();
  }
}

void Donor::start(const Seat& receiver, net::Socket socket) {
  std::erase_if(channels_, [](const auto& entry) { return entry.second.expired(); });
  if (const std::shared_ptr<net::Channel> earlier = channels_[receiver.id].lock())
    earlier->socket().shut_down();
  const auto channel = std::make_shared<net::Channel>(std::move(socket), protocol, 0);
  channels_[receiver.id] = channel;
  home_.log("sending the heap to {}", receiver.address);
  tasks_.start("perdure-donor", [this, channel, receiver] {
    try {
      send(*channel);
    } catch (const std::exception& failure) {
      home_.complain(format_text("cannot send the heap to {}: {}", receiver.address, failure.what()));
    }
  });
}

void Donor::send(net::Channel& channel) {
  const auto sends = [&](Kind kind, Bytes payload) {
    return channel.send(frame_of(kind, payload), Clock::now() + longest_send);
  };
  Machine& machine = home_.machine();
  const auto spool = std::make_shared<Spool>(home_.directory());
  const std::uint64_t least_position = machine.tap(spool);
  machine.sync();
  {
    detail::HeapSource source(machine.path(), machine.options());
    const Offer offer = {least_position, source.outline()};
    if (!sends(Kind::outline, bytes_of(offer))) return;
    for (std::uint64_t chunk = 0; chunk < offer.outline.chunk_count; ++chunk) {
      if (!sends(Kind::chunk, source.read_chunk(chunk))) return;
    }
  }
  while (true) {
    const std::optional<Bytes> entry = spool->take(std::chrono::milliseconds(50));
    // One that no longer leads may be cut off, and would keep the receiver waiting for ever.
    if (!entry && !home_.view().is_leader) return;
    if (!sends(entry ? Kind::entry : Kind::pong, entry.value_or(Bytes()))) return;
  }
}

CatchUp::CatchUp(Home& home, std::function<void()> on_progress,
                 std::function<void(std::exception_ptr)> on_failure)
    : home_(home), on_progress_(std::move(on_progress)), on_failure_(std::move(on_failure)) {}

void CatchUp::start(const std::string& donor) {
  const std::lock_guard lock(mutex_);
  if (is_running_ || is_stopping_) return;
  if (thread_.joinable()) thread_.join();
  is_cancelled_ = false;
  thread_ = start_background_thread("perdure-copy", [this, donor] { run(donor); });
  is_running_ = true;
}

void CatchUp::cancel() {
  if (!is_running_) return;
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  if (channel_) channel_->socket().shut_down();
  cancelled_.notify_one();
}

void CatchUp::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  cancel();
  if (thread_.joinable()) thread_.join();
}

void CatchUp::run(const std::string& donor) {
  const MemberOptions& options = home_.options();
  std::string problem;
  try {
    const Asker asker = home_.asker(Purpose::copy);
    Call call = dial(donor, asker.hello, asker.secret,
                     std::max<std::chrono::milliseconds>(options.election_timeout, seconds(1)));
    std::unique_lock lock(mutex_);
    channel_ = std::make_unique<net::Channel>(std::move(call.socket), protocol, max_copy_frame_bytes);
    if (is_cancelled_) channel_->socket().shut_down();
    lock.unlock();
    receive(*channel_, donor);
  } catch (const std::exception& failure) {
    problem = failure.what();
  }
  const bool was_copying = std::exchange(copying_.is_under_way, false);
  home_.set_copying(copying_);
  try {
    // After a failed replacement the staged files may be the only whole heap.
    home_.machine().throw_if_failed();
    if (was_copying) detail::drop_replacement(home_.machine().path(), options.heap);
  } catch (const std::exception&) {
    on_failure_(std::current_exception());
  }
  std::unique_lock lock(mutex_);
  channel_.reset();
  if (!is_cancelled_) {
    lock.unlock();
    if (was_copying) home_.complain(format_text("the copy from {} broke off: {}", donor, problem));
    lock.lock();
    cancelled_.wait_for(lock, options.election_timeout, [&] { return is_cancelled_; });
  }
  is_running_ = false;
}

Bytes CatchUp::await(net::Channel& channel, Kind kind) const {
  const Clock::duration patience =
      std::max<Clock::duration>(20 * home_.options().election_timeout, seconds(5));
  while (true) {
    const std::optional<net::Frame> frame = channel.receive(Clock::now() + patience);
    if (!frame) fail(ErrorCode::io, "the connection was closed");
    if (kind_of(*frame) == kind) return frame->payload;
    if (kind_of(*frame) != Kind::pong) decoder_of(*frame).refuse();
  }
}

void CatchUp::receive(net::Channel& channel, const std::string& donor) {
  Machine& machine = home_.machine();
  copying_ = {true, copying_.copies, 0, 0};
  const auto offer = Decoder(await(channel, Kind::outline), "a message").value<Offer>();
  copying_.total_bytes = offer.outline.chunk_count * detail::chunk_bytes;
  home_.set_copying(copying_);
  home_.log("copying the heap, of up to {}, from {}", format_size(copying_.total_bytes), donor);
  detail::stage_replacement(machine.path(), machine.options(), offer.outline,
                            [&](std::uint64_t, MutableBytes memory) {
                              const Bytes chunk = await(channel, Kind::chunk);
                              if (chunk.size() > memory.size() || chunk.size() % block_bytes != 0)
                                Decoder(chunk, "a message").refuse();
                              std::ranges::copy(chunk, memory.begin());
                              copying_.done_bytes += memory.size();
                              home_.set_copying(copying_);
                              return chunk.size();
                            });
  if (!machine.replace(home_.identity().cluster, offer.least_position)) {
    fail(ErrorCode::io, "this member is further on than the copy");
  }
  copying_ = {false, copying_.copies + 1, 0, 0};
  home_.set_copying(copying_);
  home_.log("the copy is in place, at entry {}", machine.position());
  while (true) {
    on_progress_();
    Decoder entry(await(channel, Kind::entry), "a message");
    const std::uint64_t position = entry.word();
    if (position == 0 || position > machine.position() + 1) entry.refuse();
    const Job job = {position, entry.rest()};
    Results none;
    machine.run({&job, 1}, none);
  }
}

}  // namespace perdure::replica
