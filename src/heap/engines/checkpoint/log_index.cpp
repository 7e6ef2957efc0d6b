#include "heap/engines/checkpoint/log_index.hpp"

#include <utility>

#include "base/error.hpp"
#include "heap/engines/checkpoint/delta.hpp"

namespace perdure::detail::checkpoint {

LogIndex::LogIndex(log::View view, std::optional<std::uint64_t> last_epoch) : view_(std::move(view)) {
  span_ = log::scan(view_, last_epoch, [&](const log::Record& record) {
    const bool is_well_formed = for_each_run(record.payload, [&](std::uint32_t chunk, Bytes changes) {
      if (chunk >= runs_by_chunk_.size()) runs_by_chunk_.resize(chunk + 1);
      const auto offset =
          record.payload_offset + static_cast<std::uint64_t>(changes.data() - record.payload.data());
      runs_by_chunk_[chunk].push_back({record.file, offset, record.batch,
                                       static_cast<std::uint32_t>(changes.size()), checksum_of_run(changes)});
    });
    if (!is_well_formed) {
      fail_damaged(record.file->path(), format_text("a record of epoch {} is malformed", record.batch));
    }
  });
  for (std::vector<Run>& runs : runs_by_chunk_) {
    while (!runs.empty() && runs.back().epoch > epoch()) runs.pop_back();
  }
  while (!runs_by_chunk_.empty() && runs_by_chunk_.back().empty()) runs_by_chunk_.pop_back();
}

}  // namespace perdure::detail::checkpoint
