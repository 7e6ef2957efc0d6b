#include <fmt/core.h>
#include <lmdb.h>

#include "harness/driver.hpp"
#include "systems/peers.hpp"

namespace perdure::bench {
namespace {

void check(int status) {
  if (status != MDB_SUCCESS) throw std::runtime_error(mdb_strerror(status));
}

/// False at the end of the data, or for a missing key.
bool found(int status) {
  if (status != MDB_NOTFOUND) check(status);
  return status == MDB_SUCCESS;
}

MDB_val as_val(std::uint64_t& number) { return {sizeof number, &number}; }

std::uint64_t as_number(const MDB_val& val) {
  std::uint64_t number = 0;
  if (val.mv_size != sizeof number) throw std::runtime_error("a stored key or value is not 8 bytes long");
  std::memcpy(&number, val.mv_data, sizeof number);
  return number;
}

struct Database {
  MDB_env* environment = nullptr;
  MDB_dbi handle = 0;
};

Database open_database(MDB_env* environment) {
  Database database{environment};
  MDB_txn* transaction = nullptr;
  check(mdb_txn_begin(environment, nullptr, 0, &transaction));
  const int status = mdb_dbi_open(transaction, nullptr, MDB_INTEGERKEY, &database.handle);
  check(mdb_txn_commit(transaction));
  check(status);
  return database;
}

/// A transaction with one cursor, which spares each operation the setting up of its own.
class Transaction {
 public:
  Transaction(Database database, unsigned flags) {
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(database.environment, nullptr, flags, &transaction));
    transaction_.reset(transaction);
    MDB_cursor* cursor = nullptr;
    check(mdb_cursor_open(transaction, database.handle, &cursor));
    cursor_.reset(cursor);
  }

  [[nodiscard]] MDB_cursor* cursor() const { return cursor_.get(); }

  void put(std::uint64_t key, std::uint64_t value, unsigned flags = 0) const {
    MDB_val key_val = as_val(key);
    MDB_val value_val = as_val(value);
    check(mdb_cursor_put(cursor(), &key_val, &value_val, flags));
  }

  void commit() {
    cursor_.reset();
    check(mdb_txn_commit(transaction_.release()));
  }

 private:
  std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)> transaction_{nullptr, mdb_txn_abort};
  std::unique_ptr<MDB_cursor, decltype(&mdb_cursor_close)> cursor_{nullptr, mdb_cursor_close};
};

/// Reads and writes in one transaction, which it commits when an epoch has passed.
class LmdbClient {
 public:
  LmdbClient(Database database, bool writes) : database_(database), flags_(writes ? 0 : MDB_RDONLY) {}

  std::optional<std::uint64_t> get(std::uint64_t key) {
    MDB_val key_val = as_val(key);
    MDB_val value_val{};
    if (!found(mdb_cursor_get(transaction().cursor(), &key_val, &value_val, MDB_SET))) return std::nullopt;
    return as_number(value_val);
  }

  void put(std::uint64_t key, std::uint64_t value) {
    transaction().put(key, value);
    constexpr unsigned puts_per_clock_reading = 16;
    if (++puts_ % puts_per_clock_reading == 0 && std::chrono::steady_clock::now() >= commit_due_) sync();
  }

  template <class Visit>
  void scan(std::uint64_t from, Visit visit) {
    MDB_cursor* cursor = transaction().cursor();
    MDB_val key = as_val(from);
    MDB_val value{};
    MDB_cursor_op step = MDB_SET_RANGE;
    while (found(mdb_cursor_get(cursor, &key, &value, step)) && visit(as_number(key), as_number(value))) {
      step = MDB_NEXT;
    }
  }

  void sync() {
    if (transaction_) transaction_->commit();
    transaction_.reset();
  }

 private:
  Transaction& transaction() {
    if (!transaction_) {
      transaction_.emplace(database_, flags_);
      commit_due_ = std::chrono::steady_clock::now() + peer_epoch;
    }
    return *transaction_;
  }

  Database database_;
  unsigned flags_;
  std::optional<Transaction> transaction_;
  std::chrono::steady_clock::time_point commit_due_;
  unsigned puts_ = 0;
};

class Lmdb final : public System {
 public:
  Lmdb(const std::filesystem::path& directory, LmdbWrites writes) : writes_(writes) {
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    std::filesystem::create_directory(directory);
    const unsigned flags = MDB_NOMEMINIT | (writes == LmdbWrites::writemap ? MDB_WRITEMAP : 0);
    check(mdb_env_open(environment, directory.c_str(), flags, 0600));
    database_ = open_database(environment);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format(
        "LMDB {}.{}.{}, INTEGERKEY, NOMEMINIT{}, loaded in order; a synced commit for each sync, or after {} "
        "ms "
        "of reads and writes in one transaction on one thread; read-only threads have a transaction each",
        MDB_VERSION_MAJOR, MDB_VERSION_MINOR, MDB_VERSION_PATCH,
        writes_ == LmdbWrites::writemap ? ", WRITEMAP" : "", peer_epoch.count());
  }

  void load(std::uint64_t count) override {
    // Only address space: room for several copies of every page, and for inserts.
    check(mdb_env_set_mapsize(environment_.get(), ((count >> 12) + 1024) << 20));
    Transaction transaction(database_, 0);
    for (const std::uint64_t key : sorted_keys(count)) transaction.put(key, value_for(key), MDB_APPEND);
    transaction.commit();
    keys_ = KeySpace(count);
  }

  TurnResult run(const Turn& turn) override {
    const bool writes = turn.workload.write_percent > 0;
    Turn best = turn;
    // There is one write transaction at a time, and only its thread sees its writes: others would just wait.
    if (writes && !turn.sync_each_write) best.threads = 1;
    return drive(keys_, best, [&] { return LmdbClient(database_, writes); });
  }

 private:
  LmdbWrites writes_;
  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> environment_{nullptr, mdb_env_close};
  Database database_;
  KeySpace keys_;
};

}  // namespace

std::unique_ptr<System> make_lmdb(const std::filesystem::path& directory, LmdbWrites writes) {
  return std::make_unique<Lmdb>(directory, writes);
}

}  // namespace perdure::bench
