#include <perdure/store.hpp>

#include <algorithm>
#include <exception>

#include "stream/options.hpp"
#include "stream/producer.hpp"

namespace perdure {
namespace {

struct Halves {
  std::unique_ptr<stream::Reader> reader;
  std::unique_ptr<stream::Producer> producer;
};

/// `read_options` may throw, which then fails the open on all ranks.
Halves open_on(stream::Team& team, const std::filesystem::path& path, int rank,
               detail::FunctionRef<StoreOptions()> read_options) {
  StoreOptions options;
  team.together([&] {
    options = read_options();
    stream::validate(options);
    if (!options.archive.empty()) options.archive = std::filesystem::absolute(options.archive);
    if (options.shared.readonly && team.is_group()) {
      fail(ErrorCode::invalid_argument,
           "a collective open is for writers. Each reader opens a rank by itself");
    }
  });
  Halves halves;
  if (options.shared.readonly) {
    halves.reader = stream::Reader::open(path, rank, options.shared);
    halves.reader->latest();
    return halves;
  }
  stream::Restart restart = stream::restart(path, rank, options, team);
  team.together([&] {
    halves.reader = stream::Reader::open(path, rank, options.shared);
    halves.producer = std::make_unique<stream::Producer>(options, std::move(restart), team, *halves.reader);
  });
  return halves;
}

Halves open_halves(const std::filesystem::path& path, int rank, std::unique_ptr<stream::Team> team,
                   detail::FunctionRef<StoreOptions()> read_options) {
  try {
    Halves halves = open_on(*team, path, rank, read_options);
    if (halves.producer) halves.producer->own(std::move(team));
    return halves;
  } catch (const Error&) {
    team->end_in_step();
    throw;
  }
}

}  // namespace

Store::Store(std::unique_ptr<stream::Source> source, std::unique_ptr<stream::Producer> producer)
    : source_(std::move(source)),
      producer_(std::move(producer)),
      exceptions_at_open_(std::uncaught_exceptions()),
      opened_at_depth_(fork_depth()) {}

Store::Store(std::unique_ptr<stream::Source> source) : Store(std::move(source), nullptr) {}

Store Store::open(const std::filesystem::path& path, int rank, std::string_view options) {
  return open(path, rank, StoreOptions::parse(options));
}

Store Store::open(const std::filesystem::path& path, int rank, const StoreOptions& options) {
  Halves halves = open_halves(path, rank, std::make_unique<stream::Team>(), [&] { return options; });
  return {std::move(halves.reader), std::move(halves.producer)};
}

Store Store::open(const std::filesystem::path& path, const pd_group& group, std::string_view options) {
  Halves halves = open_halves(path, group.rank, std::make_unique<stream::Team>(group),
                              [&] { return StoreOptions::parse(options); });
  return {std::move(halves.reader), std::move(halves.producer)};
}

Store Store::open(const std::filesystem::path& path, const pd_group& group, const StoreOptions& options) {
  Halves halves =
      open_halves(path, group.rank, std::make_unique<stream::Team>(group), [&] { return options; });
  return {std::move(halves.reader), std::move(halves.producer)};
}

Store::Store(Store&& other) noexcept = default;

Store& Store::operator=(Store&& other) noexcept {
  if (this == &other) return *this;
  end_quietly();
  source_ = std::move(other.source_);
  producer_ = std::move(other.producer_);
  exceptions_at_open_ = other.exceptions_at_open_;
  opened_at_depth_ = other.opened_at_depth_;
  return *this;
}

Store::~Store() { end_quietly(); }

void Store::end_quietly() noexcept {
  try {
    if (producer_ && std::uncaught_exceptions() <= exceptions_at_open_) producer().close(false);
  } catch (const std::exception&) {
    return abandon();
  }
  abandon();
}

void Store::abandon() noexcept {
  // A child has none of the threads that these would wait for.
  if (fork_depth() != opened_at_depth_) {
    std::ignore = producer_.release();
    std::ignore = source_.release();
  }
  producer_.reset();
  source_.reset();
}

void Store::close() {
  try {
    if (producer_) producer().close(true);
  } catch (...) {
    abandon();
    throw;
  }
  abandon();
}

stream::Source& Store::source() const {
  if (!source_) fail(ErrorCode::misuse, "this store is closed");
  if (fork_depth() != opened_at_depth_) {
    fail(ErrorCode::forked, "this store was opened before a fork. Open it again in the child");
  }
  return *source_;
}

stream::Source& Store::source_of(std::int64_t version) const {
  stream::Source& found = source();
  if (producer_ && producer_->is_staged(version)) producer_->sync();
  return found;
}

stream::Producer& Store::producer() const {
  std::ignore = source();
  if (!producer_) fail(ErrorCode::readonly, "this store is open for reading only");
  return *producer_;
}

std::span<std::byte> Store::create(std::string_view name, const ArrayLayout& layout) {
  return producer().create(name, layout);
}

std::shared_ptr<void> Store::share(std::string_view name) const { return producer().share(name); }

bool Store::attach(std::string_view name, const ArrayLayout& layout, std::span<std::byte> memory) {
  return producer().attach(name, layout, memory);
}

void Store::remove(std::string_view name) { producer().remove(name); }

std::int64_t Store::snapshot(const Attributes& attributes) { return producer().snapshot(attributes); }

std::int64_t Store::put(std::string_view name, const Attributes& attributes) {
  return producer().put(name, attributes);
}

std::int64_t Store::put(std::string_view name, const ArrayLayout& layout, std::span<const std::byte> bytes,
                        const Attributes& attributes) {
  return producer().put(name, layout, bytes, attributes);
}

void Store::finished_with(std::string_view name) { producer().finished_with(name); }

void Store::sync() { producer().sync(); }

// A writer's own hold would only keep its first segment for ever.
std::int64_t Store::latest() { return producer_ ? producer().durable() : source().latest(); }

StoreStatus Store::status() const {
  StoreStatus status = source().status();
  if (producer_) producer_->add_to(status);
  return status;
}

VersionInfo Store::describe(std::int64_t version) const { return source_of(version).describe(version); }

ArrayLayout Store::layout(std::string_view name, std::int64_t version) const {
  return source_of(version).layout(name, version);
}

void Store::get(std::string_view name, std::int64_t version, std::span<std::byte> out) const {
  source_of(version).get(name, version, out);
}

void Store::read(std::string_view name, std::int64_t version, std::uint64_t offset_bytes,
                 std::span<std::byte> out) const {
  source_of(version).read(name, version, offset_bytes, out);
}

ArrayView Store::view(std::string_view name, std::int64_t version) const {
  return source_of(version).view(name, version);
}

StoreEvent Store::wait(std::int64_t after, std::optional<std::chrono::milliseconds> timeout) {
  constexpr std::chrono::milliseconds longest_timeout = std::chrono::hours(24 * 365 * 100);
  std::optional<Clock::time_point> deadline;
  if (timeout) deadline = Clock::now() + std::clamp(*timeout, std::chrono::milliseconds(0), longest_timeout);
  return source().wait(std::max<std::int64_t>(after, 0), deadline);
}

void Store::interrupt() { source().interrupt(); }

void Store::release() { source().release(); }

}  // namespace perdure
