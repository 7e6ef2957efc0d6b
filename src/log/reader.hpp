#pragma once

#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "log/anchor.hpp"
#include "log/segment.hpp"

namespace perdure::log {

/// The log's files as one anchor describes them. They stay readable if the writer trims them away.
struct View {
  static View open(Medium& medium, const Uuid& owner, const Anchor& anchor, Access access);

  Uuid owner;
  Anchor anchor;
  std::vector<Segment> segments;
};

struct Record {
  const File* file;
  std::uint64_t payload_offset;
  std::uint64_t batch;
  Bytes payload;
};

/// How much of a log something takes.
struct Amount {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
};

/// The whole batches that a scan found.
struct Span {
  Position last_batch;  ///< Equals `end` if there is none.
  Position end;
  Amount amount;
};

/// Checks and visits the records in order, through batch `last_batch` if one is given, else to the end.
///
/// Only the last batch of a log that is not sealed may be incomplete. Its first records may have been
/// visited: the caller drops those from `end.batch` on. Any other gap throws, as does one that a later
/// record shows to have been durable.
Span scan(const View& view, std::optional<std::uint64_t> last_batch,
          detail::FunctionRef<void(const Record&)> visit);

}  // namespace perdure::log
