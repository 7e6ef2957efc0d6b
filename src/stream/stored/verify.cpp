#include "stream/stored/verify.hpp"

#include <algorithm>

namespace perdure::stream {

StoreReport verify_kept_versions(Catalog& catalog, const std::string& path, Store::Progress progress) {
  StoreReport report;
  const auto note = [&](detail::FunctionRef<void()> check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
      if (std::ranges::count(report.problems, error.what()) == 0) report.problems.emplace_back(error.what());
    }
  };
  const auto count = [&](std::uint64_t size_bytes) { progress(report.checked_bytes += size_bytes); };
  const Head& head = catalog.head();
  if (!catalog.anchor_damage().empty()) report.problems.push_back(catalog.anchor_damage());
  if (catalog.cut_off() != 0) {
    report.problems.push_back(format_text("{} is cut short: versions {} to {} are gone", path,
                                          head.durable + 1, head.durable + catalog.cut_off()));
  }
  for (std::int64_t version = head.oldest; version <= head.durable; ++version) {
    ++report.versions;
    note([&] {
      const std::shared_ptr<Chain> chain = catalog.chain_of(version, head.first_segment);
      if (version > head.oldest) return chain->check(version, count);
      // The oldest also needs what is left of those before it.
      for (const StoredArray& array : chain->all_of(version).arrays) {
        note([&] { array.for_each_piece([&](auto, Bytes piece) { count(piece.size()); }); });
      }
    });
  }
  return report;
}

}  // namespace perdure::stream
