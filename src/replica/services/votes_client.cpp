#include <perdure/replica/votes.hpp>

#include "replica/services/votes_request.hpp"

namespace perdure::replica {

using services::reply_fields;
using services::VotesOperation;
using services::VotesRequest;

namespace {

std::optional<std::int64_t> score_in(std::string_view reply) {
  Decoder fields = reply_fields(reply);
  if (!services::take_flag(fields)) return std::nullopt;
  return static_cast<std::int64_t>(fields.word());
}

std::vector<Article> articles_in(std::string_view reply) {
  std::vector<Article> articles;
  for (Decoder fields = reply_fields(reply); !fields.is_at_end();)
    articles.push_back({fields.word(), static_cast<std::int64_t>(fields.word()), std::string(fields.text())});
  return articles;
}

}  // namespace

VotesClient::VotesClient(ClientOptions options) : Proxy(VotesService::service_name, std::move(options)) {}

bool VotesClient::submit(std::uint64_t id, std::string_view title) {
  return score_in(client().update(VotesRequest{VotesOperation::submit, id, title}.encode())).has_value();
}

std::optional<std::int64_t> VotesClient::vote_up(std::uint64_t id) {
  return score_in(client().update(VotesRequest{VotesOperation::vote_up, id}.encode()));
}

std::optional<std::int64_t> VotesClient::vote_down(std::uint64_t id) {
  return score_in(client().update(VotesRequest{VotesOperation::vote_down, id}.encode()));
}

bool VotesClient::erase(std::uint64_t id) {
  return score_in(client().update(VotesRequest{VotesOperation::erase, id}.encode())).has_value();
}

std::optional<Article> VotesClient::get(std::uint64_t id) {
  std::vector<Article> found = articles_in(client().read(VotesRequest{VotesOperation::get, id}.encode()));
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<Article> VotesClient::top(std::size_t count) {
  return articles_in(client().read(VotesRequest{.operation = VotesOperation::top, .count = count}.encode()));
}

void VotesClient::send_submit(std::uint64_t id, std::string_view title) {
  client().send_update(VotesRequest{VotesOperation::submit, id, title}.encode());
}

void VotesClient::send_vote_up(std::uint64_t id) {
  client().send_update(VotesRequest{VotesOperation::vote_up, id}.encode());
}

void VotesClient::send_vote_down(std::uint64_t id) {
  client().send_update(VotesRequest{VotesOperation::vote_down, id}.encode());
}

void VotesClient::send_erase(std::uint64_t id) {
  client().send_update(VotesRequest{VotesOperation::erase, id}.encode());
}

std::optional<std::int64_t> VotesClient::receive() { return score_in(client().receive()); }

}  // namespace perdure::replica
