#pragma once

// Finds out what a connection's requests need, by running the protocols over a store that has no items. So
// the front knows no command, and no rule for where one ends.

#include <cstddef>
#include <string>
#include <string_view>

#include "server/protocol/session.hpp"
#include "server/replicated/stand_in_host.hpp"

namespace perdure::server::replicated {

/// What some requests ask of a store.
struct Needs {
  std::size_t reads = 0;
  bool has_change = false;
  /// A read that is no use of its item, and so may be meant to report that.
  bool has_peek = false;
  bool has_usage = false;

  [[nodiscard]] bool has_items() const { return reads != 0 || has_change; }
  void add(const Needs& other);
};

/// A store without items, which notes what it was asked.
class EmptyStore : public Store {
 public:
  /// Since the last call.
  Needs take_needs() { return std::exchange(needs_, {}); }

  [[nodiscard]] UnixTime now() const override;
  Presence read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) override;
  std::uint64_t read_some(std::uint64_t cursor,
                          FunctionRef<void(std::string_view key, const Item&)> look) override;
  void prefetch(std::span<const std::string_view> /*keys*/) override {}
  [[nodiscard]] Admission admit() override;
  [[nodiscard]] std::string_view refusal_reason() const override { return {}; }
  void change(std::string_view /*key*/, std::size_t /*data_bytes*/,
              FunctionRef<void(Slot&)> /*edit*/) override {}
  void flush(UnixTime /*at*/) override {}
  [[nodiscard]] bool set_limit(std::uint64_t /*limit_bytes*/) override { return true; }
  [[nodiscard]] Usage usage() const override;
  void report(StatSink /*sink*/) override {}

 private:
  mutable Needs needs_;
};

/// A part of a connection's input, from its front.
struct Stretch {
  std::size_t size_bytes = 0;
  Needs needs{};
};

/// One thread's, for all its connections.
class Scout {
 public:
  explicit Scout(const Settings& settings) : host_(settings) {}

  /// What to send to the cluster as one batch. If it needs no items, the next step is for this process to
  /// take.
  /// Reads share an update with the writes around them, unless `long_run_reads` come in a row.
  Stretch find_batch(std::string_view bookmark, std::string_view input, std::size_t long_run_reads);

  /// Answers a batch with an error for each request that needs items.
  Step refuse(std::string_view bookmark, std::string_view batch, std::string_view reason,
              std::string& output);
  /// Where `refuse` has ended.
  [[nodiscard]] std::string bookmark() const { return session_.bookmark(); }

 private:
  struct Sighting : Stretch {
    /// It is about this process or the connection.
    bool is_local = false;
    bool is_whole = false;
  };

  Sighting find_request(std::string_view input);
  Step take_step(std::string_view input, Needs& needs);

  StandInHost host_;
  EmptyStore store_;
  Counters counters_;
  Context context_{host_, store_, counters_};
  Session session_{context_};
  /// Of the last step.
  std::string output_;
};

}  // namespace perdure::server::replicated
