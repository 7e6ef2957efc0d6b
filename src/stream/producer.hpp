#pragma once

// Threads: the program's calls take turns. Between them one background thread may have the log and the
// arrays, to finish a staged version and then to write arrays early. A call that needs either stops it first.

#include <perdure/store.hpp>

#include <exception>
#include <memory>
#include <mutex>

#include "stream/team/restart.hpp"
#include "stream/writing/precopier.hpp"
#include "stream/writing/stage.hpp"

namespace perdure::stream {

/// The writing half of a `Store`. Each member does what `Store` says of it.
class Producer {
 public:
  /// `reader` is of the same directory, and outlasts this.
  Producer(const StoreOptions& options, Restart restart, Team& team, Reader& reader);
  /// Takes that team over, once the open has succeeded on all its ranks.
  void own(std::unique_ptr<Team> team) { owned_team_ = std::move(team); }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  MutableBytes create(std::string_view name, const ArrayLayout& layout);
  std::shared_ptr<void> share(std::string_view name);
  bool attach(std::string_view name, const ArrayLayout& layout, MutableBytes memory);
  void remove(std::string_view name);

  std::int64_t snapshot(const Attributes& attributes);
  std::int64_t put(std::string_view name, const Attributes& attributes);
  std::int64_t put(std::string_view name, const ArrayLayout& layout, Bytes bytes,
                   const Attributes& attributes);
  void finished_with(std::string_view name);
  void sync();
  /// `is_collective` says whether to wait for the other ranks.
  void close(bool is_collective);

  // These never wait for the medium.
  void add_to(StoreStatus& status) const;
  [[nodiscard]] std::int64_t durable() const;
  [[nodiscard]] bool is_staged(std::int64_t version) const;

 private:
  class Turn;

  void pause();
  void resume();
  /// The first failure stays, and stops all later steps. `guard` also throws it.
  void unless_failed(detail::FunctionRef<void()> step);
  void guard(detail::FunctionRef<void()> step);

  Array& bring_in(std::string_view name, const ArrayLayout& layout, MutableBytes memory,
                  std::shared_ptr<Mapping> owned);
  Array& live_array(std::string_view name);
  [[nodiscard]] bool is_snapshot_partial() const;
  Batch& open_batch(bool is_partial);
  std::vector<Piece> plan_snapshot();
  void carry_over();
  std::vector<Write> finish_batch(const Attributes& attributes);
  std::int64_t put_alone(Array& array, std::optional<Bytes> bytes, const Attributes& attributes);
  void stage_snapshot(const Attributes& attributes);
  void commit(const std::vector<Write>& writes);
  void hear_from_ranks();
  void note(const Team::Marks& least);
  [[nodiscard]] Team::Marks own_marks() const;

  const bool writes_deltas_;
  std::unique_ptr<Team> owned_team_;
  Team& team_;
  Restart parts_;
  RankLog& log_;
  Reader& reader_;
  Arrays arrays_;
  Precopier precopier_;
  std::optional<Stage> stage_;
  std::unique_ptr<Batch> batch_;
  /// What is left to write of a version that is staged.
  std::vector<Write> unwritten_;
  /// The newest version that all ranks are known to have, and to have archived. None for a rank on its own.
  std::optional<std::int64_t> common_;
  std::optional<std::int64_t> archived_by_all_;
  std::exception_ptr failure_;

  std::mutex turn_mutex_;
  mutable std::mutex status_mutex_;
  StoreStatus status_;
  Task background_;
};

}  // namespace perdure::stream
