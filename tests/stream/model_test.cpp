// Random calls, against a map of what each version should hold.

#include <list>
#include <map>

#include "stream/fixture.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using Version = std::map<std::string, Content>;

class RandomProgram {
 public:
  RandomProgram(fs::path path, std::string options, std::uint64_t seed)
      : path_(std::move(path)), options_(std::move(options)), random_(seed) {}

  void step() {
    if (!store_) store_ = Store::open(path_, 0, options_);
    const std::string name(1, static_cast<char>('a' + below(5)));
    const std::uint64_t choice = below(20);
    if (choice < 4) return bring_to_life(name);
    if (choice < 10) return scribble(name);
    if (choice < 14) return snapshot();
    if (choice < 16) return put(name);
    if (choice == 16 && live_.contains(name)) return store_->finished_with(name);
    if (choice == 17 && (live_.contains(name) || stored_.contains(name))) return remove(name);
    if (choice == 18 && below(3) == 0) reopen();
  }

  void check() {
    store_->sync();
    const Store reader = Store::open(path_, 0, "readonly");
    const StoreStatus status = reader.status();
    for (std::int64_t version = std::max<std::int64_t>(status.oldest, 1); version <= status.durable;
         ++version) {
      const Version& expected = history_.at(version);
      ASSERT_EQ(reader.describe(version).arrays.size(), expected.size()) << version;
      for (const auto& [name, content] : expected) {
        ASSERT_TRUE(holds(reader, name, version, content)) << name << " in " << version;
        const std::size_t start = below(content.size() + 1);
        Content part(below(content.size() - start + 1));
        reader.read(name, version, start, part);
        ASSERT_TRUE(same(part, Bytes(content).subspan(start, part.size())));
      }
    }
    EXPECT_THAT(Store::verify(path_, 0).problems, ::testing::IsEmpty());
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  std::size_t size_for(const std::string& name) {
    constexpr std::array<std::size_t, 7> sizes = {0, 1, 4096, 4097, 30'000, 200'000, 2'500'000};
    return stored_.contains(name) ? stored_[name].size() : sizes[below(sizes.size())];
  }

  void bring_to_life(const std::string& name) {
    if (live_.contains(name)) return;
    const std::size_t size_bytes = size_for(name);
    if (below(2) == 0) {
      live_[name] = create_bytes(*store_, name, size_bytes);
    } else {
      live_[name] = MutableBytes(own_.emplace_back(size_bytes + 3)).subspan(3);
      store_->attach(name, ArrayLayout::of_bytes(size_bytes), live_[name]);
    }
    ASSERT_TRUE(same(live_[name], stored_.contains(name) ? stored_[name] : Content(size_bytes)));
  }

  void scribble(const std::string& name) {
    if (!live_.contains(name) || live_[name].empty()) return;
    const MutableBytes array = live_[name];
    if (below(3) == 0) return fill(array, random_());
    for (std::uint64_t left = 1 + below(6); left > 0; --left) array[below(array.size())] ^= std::byte{1};
  }

  void note(std::int64_t version) {
    ASSERT_EQ(version, history_.rbegin()->first + 1);
    history_[version] = stored_;
    history_.erase(version - 5);
    if (below(4) == 0) check();
  }

  void snapshot() {
    for (const auto& [name, memory] : live_) stored_[name].assign(memory.begin(), memory.end());
    note(store_->snapshot());
  }

  void put(const std::string& name) {
    if (live_.contains(name)) {
      stored_[name].assign(live_[name].begin(), live_[name].end());
      return note(store_->put(name));
    }
    const Content content = filled(size_for(name), random_());
    stored_[name] = content;
    note(store_->put(name, ArrayLayout::of_bytes(content.size()), content));
  }

  void remove(const std::string& name) {
    store_->remove(name);
    live_.erase(name);
    stored_.erase(name);
  }

  void reopen() {
    below(2) == 0 ? store_->close() : store_->abandon();
    store_ = Store::open(path_, 0, options_);
    live_.clear();
    own_.clear();
    ASSERT_EQ(store_->latest(), history_.rbegin()->first);
    stored_ = history_.rbegin()->second;
  }

  fs::path path_;
  std::string options_;
  std::mt19937_64 random_;
  std::list<Content> own_;
  std::map<std::string, MutableBytes> live_;
  Version stored_;
  std::map<std::int64_t, Version> history_ = {{0, {}}};
  std::optional<Store> store_;
};

class StoreModel : public StoreFixture, public ::testing::WithParamInterface<const char*> {};

TEST_P(StoreModel, EveryKeptVersionHoldsWhatTheProgramStored) {
  for (std::uint64_t seed = 1; seed <= (is_long_run() ? 60 : 3) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    fs::remove_all(path_);
    RandomProgram program(path_, std::string("keep=3,") + GetParam(), seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) program.step();
    program.check();
  }
}

INSTANTIATE_TEST_SUITE_P(Options, StoreModel,
                         ::testing::Values("", "direct=off", "delta", "delta,tracker=compare,precopy",
                                           "medium=dax-emulated",
                                           "medium=dax-emulated,delta,precopy,stage=100k", "stage=1m,precopy",
                                           "stage=8k,delta"));

}  // namespace
}  // namespace perdure::testing
