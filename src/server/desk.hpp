#pragma once

// The seam between a worker's connections and what answers them: a cache in this process, or a cluster.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/cache/cache.hpp"
#include "server/cache/syncer.hpp"
#include "server/outbox.hpp"
#include "server/protocol/session.hpp"

namespace perdure::server {

/// Answers the requests of one connection.
class Responder {
 public:
  Responder() = default;
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;
  virtual ~Responder() = default;

  /// As `Session::step`. After `wait` it gets the same input again, and may be asked before it has woken
  /// anyone.
  virtual Step step(std::string_view input, Outbox& outbox) = 0;
};

/// What the connections of one thread share.
class Desk {
 public:
  /// A connection receives up to `input_bytes` at a time.
  Desk(Counters& its_counters, Log its_log, std::size_t input_bytes)
      : counters(its_counters), log(std::move(its_log)), spare_input(input_bytes) {}
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  virtual ~Desk() = default;

  /// Any thread may call `wake`, even after the responder has ended.
  virtual std::unique_ptr<Responder> make_responder(std::function<void()> wake) = 0;
  /// Sets the time of the steps that follow, and returns it.
  virtual UnixTime read_clock() = 0;
  /// For a desk that holds replies back: releases or refuses those whose fate is known. Returns false if the
  /// connection cannot go on.
  virtual bool settle_holds(Outbox& /*outbox*/) { return true; }

  Counters& counters;
  Log log;
  Syncer* syncer = nullptr;  ///< Null unless replies wait for this process's disk.
  /// The highest ticket that a reply waits for, and that the syncer has not been asked for.
  Ticket wanted_ticket = 0;
  /// Lent for a turn, so that an idle connection needs no buffers.
  std::vector<char> spare_input;
  std::string spare_output;
  /// So that a fault which every request meets is logged once.
  std::string last_complaint;
};

}  // namespace perdure::server
