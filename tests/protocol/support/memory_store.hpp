#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/store.hpp"

namespace perdure::testing {

/// A store whose clock, disk and memory are in a test's hands. It throws `std::logic_error` at a caller that
/// breaks the rules of `Store`.
class MemoryStore final : public server::Store {
 public:
  server::UnixTime time = 1'700'000'000;
  server::Admission admission = server::Admission::granted;
  bool is_full = false;
  std::uint64_t admit_count = 0;
  std::vector<std::string> prefetched;

  /// Ends the grant, if there is one.
  void end_step() { has_grant_ = false; }
  /// All that would be durable, for comparisons.
  [[nodiscard]] std::string contents() const;

  [[nodiscard]] server::UnixTime now() const override { return time; }
  server::Presence read(std::string_view key, server::Bump bump,
                        server::FunctionRef<void(const server::Item&)> look) override;
  std::uint64_t read_some(std::uint64_t cursor,
                          server::FunctionRef<void(std::string_view key, const server::Item&)> look) override;
  void prefetch(std::span<const std::string_view> keys) override {
    prefetched.insert(prefetched.end(), keys.begin(), keys.end());
  }
  [[nodiscard]] server::Admission admit() override;
  [[nodiscard]] std::string_view refusal_reason() const override { return "disk failed"; }
  void change(std::string_view key, std::size_t data_bytes,
              server::FunctionRef<void(server::Slot&)> edit) override;
  void flush(server::UnixTime at) override;
  [[nodiscard]] server::Usage usage() const override;
  [[nodiscard]] bool set_limit(std::uint64_t limit_bytes) override;
  void report(server::StatSink sink) override { sink("lag_us", "7"); }

 private:
  class KeySlot;

  struct Record {
    std::string data;
    std::uint64_t cas = 0;
    std::uint32_t flags = 0;
    server::Lifetime lifetime;
    bool was_fetched = false;
    server::UnixTime used_at = 0;
  };

  void flush_if_due();
  [[nodiscard]] server::Presence presence_of(const Record& record) const;
  [[nodiscard]] server::Item item_of(const Record& record) const;

  std::map<std::string, Record, std::less<>> records_;
  std::uint64_t last_cas_ = 0;
  std::uint64_t last_flushed_cas_ = 0;
  std::optional<server::UnixTime> flush_at_;
  std::uint64_t limit_bytes_ = 64 << 20;
  bool has_grant_ = false;
};

/// Throws `std::logic_error` unless `rule` holds.
void insist(bool holds, const char* rule);

}  // namespace perdure::testing
