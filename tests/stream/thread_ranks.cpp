#include "stream/thread_ranks.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

namespace perdure::testing {
namespace {

enum Channel { gathers, exchanges, searches };

/// Messages between ranks, in order for each pair and channel. A send never waits.
struct Post {
  std::mutex mutex;
  std::condition_variable arrivals;
  std::map<std::tuple<int, int, int, Channel>, std::deque<std::string>> queues;
};

struct Member {
  Post& post;
  int group;
  int rank;
  int size;

  void send(int to, Channel channel, const void* bytes, std::size_t size_bytes) const {
    const std::lock_guard lock(post.mutex);
    post.queues[{group, rank, to, channel}].emplace_back(static_cast<const char*>(bytes), size_bytes);
    post.arrivals.notify_all();
  }

  void send_to_all(Channel channel, const void* bytes, std::size_t size_bytes) const {
    for (int to = 0; to < size; ++to) send(to, channel, bytes, size_bytes);
  }

  [[nodiscard]] bool has_heard_from_all(Channel channel) const {
    const std::lock_guard lock(post.mutex);
    for (int from = 0; from < size; ++from) {
      if (post.queues[{group, from, rank, channel}].empty()) return false;
    }
    return true;
  }

  void receive(int from, Channel channel, void* bytes, std::size_t size_bytes) const {
    std::unique_lock lock(post.mutex);
    std::deque<std::string>& queue = post.queues[{group, from, rank, channel}];
    post.arrivals.wait(lock, [&] { return !queue.empty(); });
    ASSERT_EQ(queue.front().size(), size_bytes);
    std::memcpy(bytes, queue.front().data(), size_bytes);
    queue.pop_front();
  }
};

const Member& member_of(void* context) { return *static_cast<Member*>(context); }

int all_gather(void* context, const void* own, void* all, std::size_t size_bytes) {
  const Member& member = member_of(context);
  member.send_to_all(gathers, own, size_bytes);
  for (int from = 0; from < member.size; ++from) {
    member.receive(from, gathers, static_cast<char*>(all) + from * size_bytes, size_bytes);
  }
  return 0;
}

int exchange(void* context, int to, const void* out, std::size_t out_bytes, int from, void* in,
             std::size_t in_bytes) {
  if (to >= 0) member_of(context).send(to, exchanges, out, out_bytes);
  if (from >= 0) member_of(context).receive(from, exchanges, in, in_bytes);
  return 0;
}

int start_minimum(void* context, const std::int64_t* own) {
  member_of(context).send_to_all(searches, own, 2 * sizeof *own);
  return 0;
}

int finish_minimum(void* context, int wait, int* has_ended, std::int64_t* least) {
  const Member& member = member_of(context);
  *has_ended = wait != 0 || member.has_heard_from_all(searches) ? 1 : 0;
  for (int from = 0; from < member.size && *has_ended != 0; ++from) {
    std::array<std::int64_t, 2> marks{};
    member.receive(from, searches, marks.data(), sizeof marks);
    for (const int at : {0, 1}) least[at] = from == 0 ? marks[at] : std::min(least[at], marks[at]);
  }
  return 0;
}

void release(void* context, int is_in_step) {
  const Member& member = member_of(context);
  if (is_in_step != 0) {
    EXPECT_FALSE(member.has_heard_from_all(searches));
  }
  delete &member;
}

}  // namespace

void on_ranks(int size, const std::function<void(int, const std::function<pd_group()>&)>& body) {
  Post post;
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      int groups = 0;
      const auto join = [&] {
        return pd_group{new Member{post, groups++, rank, size},
                        rank,
                        size,
                        all_gather,
                        exchange,
                        start_minimum,
                        finish_minimum,
                        release};
      };
      EXPECT_NO_THROW(body(rank, join)) << "on rank " << rank;
    });
  }
}

}  // namespace perdure::testing
