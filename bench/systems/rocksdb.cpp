#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>

#include <algorithm>

#include "harness/clock.hpp"
#include "harness/driver.hpp"
#include "systems/peers.hpp"

namespace perdure::bench {
namespace {

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

rocksdb::Options tuned_options(Commits commits) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(std::size_t{4} << 30);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.block_restart_interval = 4;

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.05;
  options.max_write_buffer_number = 4;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  if (commits == Commits::each_epoch) {
    options.manual_wal_flush = true;  // No system call for each write.
  } else {
    // A sync into a recycled log need not update the file's size. Small memtables recycle logs soon.
    options.recycle_log_file_num = 4;
    options.write_buffer_size = std::size_t{4} << 20;
    // In every stricter mode, version 7 silently turns recycling off.
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  }
  return options;
}

class RocksClient {
 public:
  RocksClient(rocksdb::DB& database, Commits commits) : database_(database) {
    write_options_.sync = commits == Commits::each_write;
    read_options_.verify_checksums = false;
  }

  std::optional<std::uint64_t> get(std::uint64_t key) {
    rocksdb::PinnableSlice value;
    const rocksdb::Status status = database_.Get(read_options_, family_, Word(key).bytes(), &value);
    if (status.IsNotFound()) return std::nullopt;
    check(status);
    return Word::decode(value.ToStringView());
  }

  void put(std::uint64_t key, std::uint64_t value) {
    check(database_.Put(write_options_, family_, Word(key).bytes(), Word(value).bytes()));
    iterator_is_stale_ = true;
  }

  template <class Visit>
  void scan(std::uint64_t from, Visit visit) {
    if (!iterator_) {
      iterator_.reset(database_.NewIterator(read_options_));
    } else if (iterator_is_stale_) {
      check(iterator_->Refresh());
    }
    iterator_is_stale_ = false;
    for (iterator_->Seek(Word(from).bytes()); iterator_->Valid(); iterator_->Next()) {
      const std::uint64_t key = Word::decode(iterator_->key().ToStringView());
      if (!visit(key, Word::decode(iterator_->value().ToStringView()))) break;
    }
    check(iterator_->status());
  }

  void sync() {
    if (!write_options_.sync) check(database_.FlushWAL(true));
  }

 private:
  rocksdb::DB& database_;
  rocksdb::ColumnFamilyHandle* family_ = database_.DefaultColumnFamily();
  rocksdb::ReadOptions read_options_;
  rocksdb::WriteOptions write_options_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
  bool iterator_is_stale_ = false;
};

class RocksDb final : public System {
 public:
  RocksDb(const std::filesystem::path& directory, Commits commits) : commits_(commits) {
    rocksdb::DB* database = nullptr;
    check(rocksdb::DB::Open(tuned_options(commits), directory, &database));
    database_.reset(database);
  }

  [[nodiscard]] std::string describe() const override {
    const std::string durability =
        commits_ == Commits::each_epoch
            ? fmt::format("the log is buffered, and synced every {} ms by another thread", peer_epoch.count())
            : fmt::format("synced writes with group commit, {} recycled logs",
                          database_->GetDBOptions().recycle_log_file_num);
    return fmt::format(
        "RocksDB {}, compacted after loading, warm 4 GiB block cache, Bloom filters on tables and memtables, "
        "hashed blocks, no compression, reused iterators; {}",
        rocksdb::GetRocksVersionAsString(), durability);
  }

  void load(std::uint64_t count) override {
    keys_ = KeySpace(count);
    write_in_order(count);
    if (commits_ == Commits::each_write) fill_logs_for_recycling();
    check(database_->CompactRange({}, nullptr, nullptr));
    RocksClient cache_warmer(*database_, commits_);
    cache_warmer.scan(0, [](std::uint64_t /*key*/, std::uint64_t /*value*/) { return true; });
  }

  TurnResult run(const Turn& turn) override {
    if (turn.sync_each_write != (commits_ == Commits::each_write)) {
      throw std::invalid_argument("RocksDB was opened for the other kind of commit");
    }
    const auto make_client = [&] { return RocksClient(*database_, commits_); };
    if (turn.sync_each_write || turn.workload.write_percent == 0) return drive(keys_, turn, make_client);

    // The thread that times the turn has nothing else to do, so it syncs the log.
    Turn syncing = turn;
    syncing.seconds = 0;
    return drive(keys_, syncing, make_client, [&] {
      const Stopwatch watch;
      const double epoch_seconds = std::chrono::duration<double>(peer_epoch).count();
      for (int epoch = 1; epoch * epoch_seconds < turn.seconds; ++epoch) {
        sleep_seconds(epoch * epoch_seconds - watch.seconds());
        check(database_->FlushWAL(true));
      }
      sleep_seconds(turn.seconds - watch.seconds());
      return true;
    });
  }

 private:
  void write_in_order(std::uint64_t count) {
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = commits_ == Commits::each_epoch;  // Not allowed together with recycling.
    rocksdb::WriteBatch batch;
    for (const std::uint64_t key : sorted_keys(count)) {
      check(batch.Put(Word(key).bytes(), Word(value_for(key)).bytes()));
      if (batch.Count() < 1000) continue;
      check(database_->Write(unlogged, &batch));
      batch.Clear();
    }
    check(database_->Write(unlogged, &batch));
  }

  /// Single writes, like those to come, until the logs in rotation have their full length.
  void fill_logs_for_recycling() {
    constexpr std::uint64_t writes_for_several_memtables = 600'000;
    for (std::uint64_t index = 0; index < std::min(keys_.loaded(), writes_for_several_memtables); ++index) {
      check(database_->Put({}, Word(key_at(index)).bytes(), Word(value_for(key_at(index))).bytes()));
    }
  }

  Commits commits_;
  std::unique_ptr<rocksdb::DB> database_;
  KeySpace keys_;
};

}  // namespace

std::unique_ptr<System> make_rocksdb(const std::filesystem::path& directory, Commits commits) {
  return std::make_unique<RocksDb>(directory, commits);
}

}  // namespace perdure::bench
