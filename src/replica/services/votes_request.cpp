#include "replica/services/votes_request.hpp"

namespace perdure::replica::services {
namespace {

void check_limits(const VotesRequest& request) {
  check_length("title", request.title, VotesService::max_title_bytes);
  if (request.operation == VotesOperation::top)
    check_count("articles", request.count, VotesService::max_top_articles);
}

VotesRequest take_votes_request(VotesOperation operation, Decoder& fields) {
  using enum VotesOperation;
  switch (operation) {
    case submit:
      return {operation, fields.word(), fields.text()};
    case vote_up:
    case vote_down:
    case erase:
    case get:
      return {operation, fields.word()};
    case top:
      return {.operation = operation, .count = fields.word()};
  }
  refuse_operation(VotesService::service_name, "request", operation);
}

}  // namespace

VotesRequest VotesRequest::decode(std::string_view bytes) {
  const VotesRequest request =
      unpack_request<VotesOperation>(VotesService::service_name, bytes, take_votes_request);
  check_limits(request);
  return request;
}

std::string_view VotesRequest::encode() const {
  check_limits(*this);
  if (operation == VotesOperation::submit) return pack(operation, id, title);
  return pack(operation, operation == VotesOperation::top ? count : id);
}

}  // namespace perdure::replica::services
