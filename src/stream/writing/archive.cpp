#include "stream/writing/archive.hpp"

#include "stream/stored/directory.hpp"
#include "stream/writing/batch.hpp"

namespace perdure::stream {
namespace {

constexpr std::string_view copy_prefix = "version.";
constexpr std::string_view partial_name = "partial";

std::string copy_name(std::int64_t version) {
  return numbered_name(copy_prefix, static_cast<std::uint64_t>(version));
}

}  // namespace

Archive::Archive(const StoreOptions& options, int rank) : options_(options), rank_(rank) {
  const Options::Medium local = options.shared.medium;
  const bool is_recorded = local == Options::Medium::sim || local == Options::Medium::sim_dax;
  options_.shared = {};
  options_.shared.medium = is_recorded ? Options::Medium::sim : Options::Medium::file;
  options_.shared.network_fs = true;
  medium_ = find_rank_directory(options_.archive, rank_, options_.shared);
}

std::vector<std::int64_t> Archive::versions() const {
  if (!medium_) return {};
  const std::vector<std::uint64_t> numbers = numbers_in(*medium_, copy_prefix);
  return {numbers.begin(), numbers.end()};
}

Chain Archive::open(std::int64_t version) const {
  Chain chain(open_required(*medium_, copy_name(version), Access::read), std::nullopt);
  if (chain.header().first_version != version ||
      chain.header().identity.rank != static_cast<std::uint64_t>(rank_)) {
    fail_damaged(chain.path(), format_text("it holds version {} of rank {}", chain.header().first_version,
                                           chain.header().identity.rank));
  }
  chain.reach(version);
  return chain;
}

void Archive::resume(std::int64_t version) {
  medium_ = make_rank_directory(options_.archive, rank_, options_.shared);
  for (const std::int64_t copy : versions()) {
    if (copy <= version) {
      progress_.newest = copy;
    } else {
      medium_->remove(copy_name(copy));
    }
  }
  medium_->remove(partial_name);
  medium_->sync();
}

void Archive::copy(const StoredVersion& stored, const Identity& identity) {
  Channel channel(0, false);
  medium_->remove(partial_name);
  {
    Sink sink(*medium_, medium_->open_or_create(partial_name), channel);
    const SegmentHeader header{identity, 0, stored.info.version};
    sink.write(0, bytes_of(header.to_file_header()));
    Batch batch(sink, header, SegmentHeader::first_offset, stored.info.version, stored.origin.generation);
    copy_version(stored, batch);
    sink.sync();
  }
  medium_->rename(partial_name, copy_name(stored.info.version));
  medium_->sync();
}

void Archive::prune(std::optional<std::int64_t> shared) {
  const std::vector<std::int64_t> copies = versions();
  for (std::int64_t at = 0; at + options_.archive_keep < std::ssize(copies); ++at) {
    const std::int64_t copy = copies[static_cast<std::size_t>(at)];
    if (!shared || copy < *shared) medium_->remove(copy_name(copy));
  }
}

void Archive::submit(Reader::Pinned<StoredVersion> version, const Identity& identity,
                     std::optional<std::int64_t> shared) {
  wait();
  const auto pinned = std::make_shared<Reader::Pinned<StoredVersion>>(std::move(version));
  copier_.start("perdure-archive", [this, pinned, identity, shared] {
    Progress progress = this->progress();
    try {
      copy(pinned->stored, identity);
      progress.newest = progress.copied = pinned->stored.info.version;
      progress.error.clear();
      prune(shared);
    } catch (const Error& error) {
      progress.failed = pinned->stored.info.version;
      progress.error = error.what();
      progress.code = error.code();
    }
    *pinned = {};
    const std::lock_guard lock(mutex_);
    progress_ = std::move(progress);
  });
}

Archive::Progress Archive::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

}  // namespace perdure::stream
