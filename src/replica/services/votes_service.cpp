#include <perdure/replica/votes.hpp>

#include <algorithm>

#include "replica/services/shards.hpp"
#include "replica/services/votes_request.hpp"

namespace perdure::replica {

using services::number_text;
using services::pack;
using services::shard_index;
using services::VotesOperation;
using services::VotesRequest;

void VotesService::open(Heap& heap) {
  titles_ = &heap.root<HashMap>("votes.titles");
  for (std::size_t index = 0; index < shards_.size(); ++index)
    shards_[index] = &heap.root<Scores>(format_text("votes.scores.{}", index));
}

void VotesService::update(const Request& request, std::string& reply) {
  const VotesRequest asked = VotesRequest::decode(request.bytes);
  Scores& scores = *shards_[shard_index(asked.id, shards_.size())];
  const std::optional<std::int64_t> old_score = scores.get(asked.id);
  std::optional<std::int64_t> score;
  switch (asked.operation) {
    case VotesOperation::submit:
      if (old_score) break;
      titles_->put(number_text(asked.id), asked.title);
      scores.push(asked.id, 0);
      score = 0;
      break;
    case VotesOperation::vote_up:
    case VotesOperation::vote_down:
      if (old_score) score = scores.add(asked.id, asked.operation == VotesOperation::vote_up ? 1 : -1);
      break;
    case VotesOperation::erase:
      if (scores.erase(asked.id)) titles_->erase(number_text(asked.id));
      score = old_score;
      break;
    default:
      services::refuse_operation(service_name, "update", asked.operation);
  }
  reply += pack(score);
}

void VotesService::read(const Request& request, std::string& reply) {
  const VotesRequest asked = VotesRequest::decode(request.bytes);
  switch (asked.operation) {
    case VotesOperation::get:
      if (const auto score = shards_[shard_index(asked.id, shards_.size())]->get(asked.id))
        reply += pack(asked.id, *score, title_of(asked.id));
      break;
    case VotesOperation::top:
      append_top(asked.count, reply);
      break;
    default:
      services::refuse_operation(service_name, "read", asked.operation);
  }
}

std::string VotesService::title_of(std::uint64_t id) const {
  std::optional<std::string> title = titles_->get(number_text(id));
  if (!title) fail(ErrorCode::damaged, "the heap has a score for article {}, but no title", id);
  return *std::move(title);
}

/// Each shard ranks all its articles, so after a vote down the next best is already in place.
void VotesService::append_top(std::size_t count, std::string& reply) const {
  using Entry = Scores::value_type;
  std::vector<Entry> best;
  for (const Scores* const scores : shards_) {
    const std::vector<Entry> of_shard = scores->top(count);
    best.insert(best.end(), of_shard.begin(), of_shard.end());
  }
  std::ranges::sort(best, [](const Entry& left, const Entry& right) {
    return left.priority != right.priority ? left.priority > right.priority : left.key < right.key;
  });
  if (best.size() > count) best.resize(count);
  for (const auto& [id, score] : best) reply += pack(id, score, title_of(id));
}

void VotesService::footprint(std::string_view request, Footprint& keys) const {
  const VotesRequest asked = VotesRequest::decode(request);
  const std::uint64_t home = shard_index(asked.id, shards_.size());
  switch (asked.operation) {
    case VotesOperation::submit:
    case VotesOperation::vote_up:
    case VotesOperation::vote_down:
    case VotesOperation::erase:
      keys.changes(home);
      break;
    case VotesOperation::get:
      keys.reads(home);
      break;
    case VotesOperation::top:
      for (std::uint64_t shard = 0; shard < shards_.size(); ++shard) keys.reads(shard);
      break;
  }
}

void VotesService::digest(Digest& contents) {
  for (const Scores* const scores : shards_) {
    scores->for_each([&](std::uint64_t id, std::int64_t score) {
      contents.add({number_text(id), number_text(score), title_of(id)});
    });
  }
}

}  // namespace perdure::replica
