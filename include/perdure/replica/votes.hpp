#pragma once

#include <perdure/export.h>
#include <perdure/hash_map.hpp>
#include <perdure/priority_queue.hpp>
#include <perdure/replica/proxy.hpp>
#include <perdure/replica/service.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replica {

/// Articles ranked by their votes. Each lies in one shard, and updates to different shards commute. It
/// counts votes, and does not know who cast them.
class PERDURE_API VotesService final : public Service {
 public:
  static constexpr std::string_view service_name = "votes";
  static constexpr std::size_t max_title_bytes = 4096;
  static constexpr std::size_t max_top_articles = 1000;

  [[nodiscard]] std::string_view name() const override { return service_name; }
  void open(Heap& heap) override;
  void update(const Request& request, std::string& reply) override;
  void read(const Request& request, std::string& reply) override;
  [[nodiscard]] Commuting commuting() const override { return Commuting::by_keys; }
  void footprint(std::string_view request, Footprint& keys) const override;
  void digest(Digest& contents) override;

 private:
  using Scores = PriorityQueue<std::uint64_t, std::int64_t>;

  [[nodiscard]] std::string title_of(std::uint64_t id) const;
  void append_top(std::size_t count, std::string& reply) const;

  /// They need no locks: the footprints keep a shard's writer apart from its other users.
  std::array<Scores*, 8> shards_{};
  HashMap* titles_ = nullptr;
};

struct Article {
  std::uint64_t id = 0;
  /// Votes up, less votes down.
  std::int64_t score = 0;
  /// Any bytes, such as a headline and a link.
  std::string title;

  bool operator==(const Article&) const = default;
};

class PERDURE_API VotesClient : public Proxy {
 public:
  explicit VotesClient(ClientOptions options);

  /// Adds an article with a score of 0. Returns false, and changes nothing, if the id is taken.
  bool submit(std::uint64_t id, std::string_view title);
  /// Each returns the new score, or nothing if there is no such article.
  std::optional<std::int64_t> vote_up(std::uint64_t id);
  std::optional<std::int64_t> vote_down(std::uint64_t id);
  /// Returns true if the article existed.
  bool erase(std::uint64_t id);

  [[nodiscard]] std::optional<Article> get(std::uint64_t id);
  /// The best `count` articles, or all if there are fewer. Of equal scores the lesser id goes first.
  [[nodiscard]] std::vector<Article> top(std::size_t count);

  void send_submit(std::uint64_t id, std::string_view title);
  void send_vote_up(std::uint64_t id);
  void send_vote_down(std::uint64_t id);
  void send_erase(std::uint64_t id);
  /// The reply to the oldest request: the article's score, or nothing if the request changed nothing. Throws
  /// that request's failure.
  std::optional<std::int64_t> receive();
};

}  // namespace perdure::replica
