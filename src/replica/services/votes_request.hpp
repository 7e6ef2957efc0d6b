#pragma once

#include <perdure/replica/votes.hpp>

#include "replica/services/fields.hpp"

namespace perdure::replica::services {

enum class VotesOperation : char {
  submit = 'S',
  vote_up = 'U',
  vote_down = 'D',
  erase = 'E',
  get = 'g',
  top = 't',
};

struct VotesRequest {
  VotesOperation operation;
  std::uint64_t id = 0;
  std::string_view title = {};
  std::uint64_t count = 0;

  /// Each throws `Error` for a request that is malformed or past a limit. For the view, see `pack`.
  static VotesRequest decode(std::string_view bytes);
  [[nodiscard]] std::string_view encode() const;
};

}  // namespace perdure::replica::services
