#include "process/store/vault.hpp"

#include <algorithm>

#include "base/options.hpp"
#include "process/store/fields.hpp"
#include "process/store/word_diff.hpp"

namespace perdure::process {
namespace {

using detail::chunk_bytes;
using detail::checkpoint::Snapshot;

// The image's header lies in chunk 0.
constexpr std::uint64_t first_run_chunk = 1;
constexpr std::uint64_t first_window_chunk = 33;
constexpr std::uint64_t max_run_bytes = (first_window_chunk - first_run_chunk) * chunk_bytes;
constexpr std::uint64_t run_version = 1;

constexpr std::array<std::byte, track::Extent::window_bytes> zero_bytes{};

detail::HeapDirectory open_directory(const std::filesystem::path& path, const Options& options) {
  const auto populate = [](Medium& medium, const Uuid& owner) {
    // The engine wants a heap's place, which nothing here uses.
    Snapshot::create(medium, owner, {address_granule_bytes, largest_max_size_bytes});
  };
  try {
    return {path, options, detail::HeapDirectory::Existing::open, populate,
            detail::HeapDirectory::Content::process};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::locked)
      fail(error.code(), "{} is in use: its program is running", path.string());
    if (error.code() == ErrorCode::not_found && !options.create)
      fail(error.code(), "{} holds no run", path.string());
    if (error.code() != ErrorCode::not_a_heap) throw;
    fail(error.code(), "{} holds something other than a run's checkpoints. Name a new or empty directory",
         path.string());
  }
}

}  // namespace

Vault::Vault(const std::filesystem::path& path, const Options& options)
    : fold_at_bytes_(options.fold_at_bytes),
      directory_(open_directory(path, options)),
      snapshot_(Snapshot::open_as_writer(directory_)),
      next_chunk_(first_window_chunk) {
  // This makes what was found durable, before anything is done on the strength of it.
  log_.emplace(directory_.medium(), snapshot_->log.view(), snapshot_->log.span(),
               !snapshot_->anchor.copies_agree);
  folder_.emplace(directory_, *log_, snapshot_->image, [this](std::exception_ptr failure) {
    const std::lock_guard lock(failure_mutex_);
    fold_failure_ = std::move(failure);
  });
  if (snapshot_->log.epoch() != 0) read_run();
}

void Vault::read_run() {
  const std::string& origin = directory_.medium().path();
  std::uint64_t size_bytes = word_bytes;
  for (std::uint64_t chunk = first_run_chunk; stored_run_.size() < size_bytes; ++chunk) {
    stored_run_.resize(stored_run_.size() + chunk_bytes);
    static_cast<void>(snapshot_->read_chunk(chunk, MutableBytes(stored_run_).last(chunk_bytes)));
    size_bytes = load_unaligned<std::uint64_t>(stored_run_.data());
    if (size_bytes > max_run_bytes || size_bytes % word_bytes != 0)
      fail_damaged(origin, "its run has an impossible size");
  }
  stored_run_.resize(size_bytes);
  Decoder in(stored_run_, origin);
  in.word();
  if (const std::uint64_t version = in.word(); version != run_version) {
    fail(ErrorCode::unsupported, "{} has checkpoints of version {}. Use a newer Perdure", origin, version);
  }
  std::vector<std::uint64_t> window_of_chunk;
  decode_fields(in, found_.emplace());
  decode_fields(in, window_of_chunk);
  for (const std::uint64_t window : window_of_chunk) {
    if (window == UINT64_MAX) {
      free_chunks_.insert(next_chunk_++);
    } else if (window % window_bytes != 0 || !chunks_.emplace(window, next_chunk_++).second) {
      in.refuse();
    }
  }
}

std::vector<std::uint64_t> Vault::windows() const {
  std::vector<std::uint64_t> starts;
  starts.reserve(chunks_.size());
  for (const auto& [start, chunk] : chunks_) starts.push_back(start);
  return starts;
}

std::uint64_t Vault::read_window(std::uint64_t start, MutableBytes memory) const {
  if (!snapshot_) fail(ErrorCode::misuse, "{} has changed since it was opened", directory_.medium().path());
  return snapshot_->read_chunk(chunks_.at(start), memory).used_bytes;
}

detail::checkpoint::FoldPolicy Vault::policy() const {
  return {fold_at_bytes_, chunks_.size() * chunk_bytes};
}

void Vault::add(std::uint64_t offset, Bytes bytes) {
  snapshot_.reset();
  encoder_.add_words(offset, bytes, [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    log_->set_segment_limit(policy().segment_bytes);
    log_->append(buffer, size_bytes);
  });
}

std::uint64_t Vault::chunk_for(std::uint64_t window) {
  if (const auto found = chunks_.find(window); found != chunks_.end()) return found->second;
  if (free_chunks_.empty()) {
    if (next_chunk_ == detail::max_chunks) fail(ErrorCode::unsupported, "a checkpoint holds at most 2 TiB");
    free_chunks_.insert(next_chunk_++);
  }
  return chunks_[window] = free_chunks_.extract(free_chunks_.begin()).value();
}

void Vault::store(std::uint64_t address, Bytes bytes) {
  add(chunk_for(align_down(address, window_bytes)) * chunk_bytes + address % window_bytes, bytes);
}

void Vault::write(std::uint64_t address, Bytes bytes) {
  forget_stack_pages({address, address + bytes.size()});
  while (!bytes.empty()) {
    // Pages of zeros go apart from others, since they take no room.
    const auto page_at = [&](std::size_t offset) {
      return bytes.subspan(offset, std::min<std::size_t>(page_size, bytes.size() - offset));
    };
    const std::size_t limit_bytes =
        std::min<std::size_t>(bytes.size(), window_bytes - address % window_bytes);
    const bool is_zeros = is_all_zero(page_at(0));
    std::size_t size_bytes = page_size;
    while (size_bytes < limit_bytes && is_all_zero(page_at(size_bytes)) == is_zeros) size_bytes += page_size;
    size_bytes = std::min(size_bytes, limit_bytes);
    if (!is_zeros || chunks_.contains(align_down(address, window_bytes)))
      store(address, bytes.first(size_bytes));
    address += size_bytes;
    bytes = bytes.subspan(size_bytes);
  }
}

void Vault::write_stack(std::uint64_t address, Bytes bytes) {
  constexpr std::size_t header_bytes = sizeof(detail::checkpoint::ChangeHeader);
  while (!bytes.empty()) {
    const std::uint64_t page = align_down(address, page_size);
    const Bytes part = bytes.first(std::min<std::size_t>(bytes.size(), page + page_size - address));
    if (!stack_pages_.contains(page)) {
      clear({page, page + page_size});
      stack_bytes_ += header_bytes;
    }
    save_changed_words(part, MutableBytes(stack_pages_[page]).subspan(address - page, part.size()),
                       [&](std::size_t offset, Bytes run) {
                         store(address + offset, run);
                         stack_bytes_ += header_bytes + run.size();
                       });
    address += part.size();
    bytes = bytes.subspan(part.size());
  }
}

void Vault::forget_stack_pages(Range range) {
  stack_pages_.erase(stack_pages_.lower_bound(align_down(range.start, page_size)),
                     stack_pages_.lower_bound(range.end));
}

void Vault::clear(Range range) {
  forget_stack_pages(range);
  const auto end = chunks_.lower_bound(range.end);
  for (auto window = chunks_.lower_bound(align_down(range.start, window_bytes)); window != end; ++window) {
    const std::uint64_t part_end = std::min(range.end, window->first + window_bytes);
    for (std::uint64_t at = std::max(range.start, window->first); at < part_end; at += zero_bytes.size()) {
      store(at, Bytes(zero_bytes).first(std::min<std::uint64_t>(zero_bytes.size(), part_end - at)));
    }
  }
}

void Vault::drop_windows_outside(const std::vector<Region>& regions) {
  auto region = regions.begin();
  for (auto window = chunks_.begin(); window != chunks_.end();) {
    while (region != regions.end() && region->range.end <= window->first) ++region;
    if (region != regions.end() && region->range.start < window->first + window_bytes) {
      ++window;
      continue;
    }
    clear({window->first, window->first + window_bytes});
    free_chunks_.insert(window->second);
    window = chunks_.erase(window);
  }
}

Vault::Committed Vault::commit(Run run) {
  drop_windows_outside(run.process.regions);
  std::vector<std::uint64_t> window_of_chunk(next_chunk_ - first_window_chunk, UINT64_MAX);
  for (const auto& [window, chunk] : chunks_) window_of_chunk[chunk - first_window_chunk] = window;
  Encoder out;
  out.word(0);
  out.word(run_version);
  encode_fields(out, run);
  encode_fields(out, window_of_chunk);
  // What an earlier, longer run left behind its end is covered, and so made zeros.
  const std::uint64_t size_bytes = align_up(out.bytes().size(), word_bytes);
  if (size_bytes > max_run_bytes) {
    fail(ErrorCode::unsupported, "the state of the process's threads, mappings and pipes is above {}",
         format_size(max_run_bytes));
  }
  std::vector<std::byte> fresh(out.bytes().begin(), out.bytes().end());
  stored_run_.resize(std::max<std::size_t>(stored_run_.size(), size_bytes));
  fresh.resize(stored_run_.size());
  store_unaligned(fresh.data(), size_bytes);
  save_changed_words(fresh, stored_run_, [&](std::size_t offset, Bytes words) {
    add(first_run_chunk * chunk_bytes + offset, words);
  });
  stored_run_.resize(size_bytes);

  throw_if_folding_failed();
  const detail::checkpoint::FoldPolicy limits = policy();
  log_->set_segment_limit(limits.segment_bytes);
  log::Writer::Committed committed;
  encoder_.finish([&](log::RecordBuffer& buffer, std::size_t payload_bytes) {
    committed = log_->commit(buffer, payload_bytes);
  });
  if (limits.is_due(committed.amount)) folder_->request();
  // The next checkpoint waits, and the program does not.
  if (limits.is_overdue(committed.amount)) folder_->wait_for_background();
  const std::uint64_t written_bytes = log_->written_bytes();
  return {committed.batch, written_bytes - std::exchange(logged_bytes_, written_bytes),
          std::exchange(stack_bytes_, 0)};
}

void Vault::throw_if_folding_failed() {
  const std::lock_guard lock(failure_mutex_);
  if (fold_failure_) std::rethrow_exception(fold_failure_);
}

void Vault::close(bool tidies) {
  folder_->stop();
  if (tidies) {
    log_->leave_segment();
    folder_->fold(detail::checkpoint::Folder::Readers::yield_to);
  }
  log_->seal();
}

}  // namespace perdure::process
