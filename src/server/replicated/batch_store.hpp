#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "server/replicated/item_table.hpp"
#include "server/replicated/messages.hpp"
#include "server/store.hpp"

namespace perdure::server::replicated {

/// The `Store` of one batch. In a read it changes nothing: it is too `busy` to admit a change, and collects
/// hints in place of recording uses.
class BatchStore final : public Store {
 public:
  BatchStore(ItemTable& table, const Batch& batch, UnixTime now)
      : table_(table), rules_(batch.rules), is_update_(batch.is_update), now_(now) {}

  [[nodiscard]] std::string_view hints() const { return hints_; }

  [[nodiscard]] UnixTime now() const override { return now_; }
  Presence read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) override;
  std::uint64_t read_some(std::uint64_t cursor,
                          FunctionRef<void(std::string_view key, const Item&)> look) override;
  void prefetch(std::span<const std::string_view> keys) override;

  [[nodiscard]] Admission admit() override { return is_update_ ? Admission::granted : Admission::busy; }
  [[nodiscard]] std::string_view refusal_reason() const override { return {}; }
  void change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) override;
  void flush(UnixTime at) override { table_.flush(at, now_); }
  [[nodiscard]] bool set_limit(std::uint64_t limit_bytes) override;

  [[nodiscard]] Usage usage() const override { return table_.gauge().usage; }
  void report(StatSink /*sink*/) override {}

 private:
  class Edit;

  [[nodiscard]] Item item_in(std::string_view value, const Standing& standing) const;
  void make_room(std::uint64_t wanted_bytes, std::string_view spared_key);

  ItemTable& table_;
  Rules rules_;
  bool is_update_;
  UnixTime now_;
  std::string hints_;
  /// The CAS values in `hints_`, so that the rest of the batch sees those items as fetched.
  std::unordered_set<std::uint64_t> hinted_;
};

}  // namespace perdure::server::replicated
