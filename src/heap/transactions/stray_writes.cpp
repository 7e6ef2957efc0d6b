// Writes that belong to no transaction, on the engines where each section is one: those declared outside a
// section, and those not declared at all.

#include "heap/core.hpp"
#include "heap/transactions/transactions.hpp"

namespace perdure::detail {

void Transactions::declare_loose(Offset offset, std::uint64_t size_bytes) {
  const std::lock_guard lock(loose_mutex_);
  loose_.add(offset, offset + size_bytes);
}

void Transactions::store_loose_ranges(ThreadState& thread) {
  Journal& journal = *open(thread, {});
  {
    const std::lock_guard lock(loose_mutex_);
    loose_.for_each([&](Offset start, Offset end) { journal.declare_new(start, end - start); });
  }
  const RacyReads racy_reads;
  finish(thread, journal);
}

void Transactions::audit(ThreadState& thread, Journal& journal) {
  for (const ChunkEvent& event : events_.take()) auditor_->apply(event);
  track::Extents declared;
  const auto add = [&](Offset start, Offset end) { track::append_range(declared, start, end); };
  journal.changes().declared.for_each(add);
  {
    const std::lock_guard lock(loose_mutex_);
    loose_.for_each(add);
  }
  // What nobody declared is in memory for good, so it is stored too.
  Changes undeclared;
  for (const track::Extent extent : auditor_->audit_blocks(std::move(declared))) {
    undeclared.declared.add(extent.offset(), extent.end());
  }
  if (undeclared.empty()) return;
  engine_.begin(undeclared);
  engine_.await(engine_.commit(thread, undeclared));
}

void Transactions::throw_findings() {
  if (auditor_) auditor_->throw_findings(core_.path());
}

}  // namespace perdure::detail
