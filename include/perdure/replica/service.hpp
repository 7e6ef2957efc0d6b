#pragma once

#include <perdure/export.h>
#include <perdure/heap.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replica {

inline constexpr std::size_t max_request_bytes = std::size_t{4} << 20;
inline constexpr std::size_t max_reply_bytes = std::size_t{16} << 20;

struct Request {
  /// They last until the handler returns.
  std::string_view bytes;
  /// The leader's clock, as the log recorded it. It is the same on all members, and never goes back.
  std::chrono::sys_time<std::chrono::milliseconds> time;
  /// An update's place among all updates of the heap, from 1. The same on all members. 0 for a read.
  std::uint64_t number = 0;
};

/// The keys that one request touches. A key is any name for a part of the service's state. Two requests
/// commute unless one of them changes a key that the other touches.
class PERDURE_API Footprint {
 public:
  struct Touch {
    std::uint64_t key_hash = 0;
    bool is_change = false;
  };

  void reads(std::string_view key);
  void changes(std::string_view key);
  void reads(std::uint64_t key) { touches_.push_back({key, false}); }
  void changes(std::uint64_t key) { touches_.push_back({key, true}); }
  /// The request commutes with no other.
  void everything() { is_everything_ = true; }

  [[nodiscard]] std::span<const Touch> touches() const { return touches_; }
  [[nodiscard]] bool is_everything() const { return is_everything_; }
  void clear() {
    touches_.clear();
    is_everything_ = false;
  }

 private:
  std::vector<Touch> touches_;
  bool is_everything_ = false;
};

/// Sums up a service's logical contents. The order of the items makes no difference.
class PERDURE_API Digest {
 public:
  /// One item, such as a key and its value. Where order matters, give the item's place as a field.
  void add(std::initializer_list<std::string_view> fields);

  [[nodiscard]] std::uint64_t value() const { return sum_; }

 private:
  std::uint64_t sum_ = 0;
};

enum class Commuting {
  never,         ///< Requests run one at a time, in the log's order.
  by_keys,       ///< As `Service::footprint` says.
  by_predicate,  ///< As `Service::commutes` says.
};

/// A handler over a heap. Each member of a cluster runs the same updates on a heap of its own.
///
/// Caveats first:
/// - An update must depend only on its `Request` and on the heap's logical contents: not on a clock, an
///   address, or the order in which a `HashMap` lists its keys.
/// - Two requests commute only if both the contents and the two replies are the same in either order.
///   Such requests may run at once, on different threads, so they must lock what they share. Perdure's
///   `Map` and `HashMap` do so themselves.
/// - Handlers run inside a section. They must not `sync` or `transact`.
///
/// To refuse a request, throw before changing anything. The client gets the text as an `Error` with the code
/// `invalid_argument`. Two kinds of exception would not be the same on all members: `std::bad_alloc`, and an
/// `Error` with any other code. They stop this member, and its heap keeps none of the unfinished batch.
class PERDURE_API Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service();

  /// Members and clients that give another name are refused. Change it when the meaning of a request changes.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Finds or creates the roots. It is called again whenever a copy from another member has replaced the
  /// heap, and all pointers into the old one are then void.
  virtual void open(Heap& heap) = 0;

  /// Each appends its answer to `reply`, which starts empty. `read` must not change the heap.
  virtual void update(const Request& request, std::string& reply) = 0;
  virtual void read(const Request& request, std::string& reply) = 0;

  [[nodiscard]] virtual Commuting commuting() const { return Commuting::never; }

  // These two see reads as well as updates, and must look only at the requests. If one throws, the request
  // runs alone.

  virtual void footprint(std::string_view /*request*/, Footprint& keys) const { keys.everything(); }
  /// It need not be transitive: each pair that runs together is asked about.
  [[nodiscard]] virtual bool commutes(std::string_view /*earlier*/, std::string_view /*later*/) const {
    return false;
  }

  /// Adds the logical contents, so that members can be compared. Without it only their replies are.
  virtual void digest(Digest& /*contents*/) {}
};

}  // namespace perdure::replica
