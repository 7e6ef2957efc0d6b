#include <array>
#include <cstring>
#include <thread>

#include "fixture.hpp"
#include "heap/access.hpp"
#include "heap/core.hpp"

namespace perdure::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Account {
  std::int32_t cents = 0;
  Vector<std::int32_t> history;
};

struct RenamedAccount {
  std::int32_t cents = 0;
  Vector<std::int32_t> history;
};

struct WideAccount {
  std::int64_t cents = 0;
  Vector<std::int64_t> history;
};

struct AccountOfFloats {
  std::int32_t cents = 0;
  Vector<float> history;
};

struct Refusing {
  Refusing() : numbers(100) { throw std::runtime_error("refused"); }
  Vector<int> numbers;
};

constexpr auto widen = [](const auto& old, WideAccount& fresh) {
  fresh.cents = old.cents;
  fresh.history.assign(old.history.begin(), old.history.end());
};

class Roots : public HeapTest {
 protected:
  void store_account() const {
    Heap heap = open_heap();
    auto& account = heap.root<Account>("account", 1);
    account.cents = 5;
    account.history = {2, 3};
  }

  template <class Stored>
  static void expect_account(const Stored* account) {
    ASSERT_NE(account, nullptr);
    EXPECT_EQ(account->cents, 5);
    EXPECT_THAT(account->history, ElementsAre(2, 3));
  }

  /// Stores an `Account` as a program would have that was built from other sources, or against another
  /// library.
  void store_as_built_elsewhere(detail::FunctionRef<void(detail::RootType&)> differ) const {
    detail::RootType type = detail::root_type<Account>(0);
    differ(type);
    Heap heap = open_heap();
    const Section section = heap.write();
    detail::HeapAccess::core(heap).roots().find_or_create("account", type, Memory::watched, [](void*) {});
  }

  void expect_account_refused(const std::string& reason) const {
    const Files before = read_files(path);
    Heap heap = open_heap();
    const auto is_refused = fails_with(ErrorCode::schema_mismatch, reason);
    EXPECT_THAT([&] { heap.root<Account>("account"); }, is_refused);
    EXPECT_THAT([&] { return heap.find<Account>("account"); }, is_refused);
    EXPECT_THAT([&] { heap.destroy_root<Account>("account"); }, is_refused);
    heap.close();
    EXPECT_THAT(changed_files(path, before), IsEmpty());
  }
};

using Migrate = Roots;

TEST_F(Roots, AreConstructedOnFirstUseOnly) {
  struct Settings {
    int limit = 42;
  };
  EXPECT_EQ(open_heap().root<Settings>("settings").limit++, 42);
  EXPECT_EQ(open_heap().root<Settings>("settings").limit, 43);
}

TEST_F(Roots, StartZeroedAndAlignedInReusedMemory) {
  struct alignas(256) Plain {
    std::array<char, 256> bytes;
  };
  Heap heap = open_heap();
  heap.deallocate(std::memset(heap.allocate(sizeof(Plain), alignof(Plain)), 1, sizeof(Plain)));
  const auto& plain = heap.root<Plain>("plain");
  EXPECT_THAT(plain.bytes, ::testing::Each(0));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&plain) % alignof(Plain), 0U);
}

TEST_F(Roots, ThreadsThatRaceToCreateOneGetTheSame) {
  Heap heap = open_heap("epoch=1ms");
  run_threads(4, [&](int) {
    for (int name = 0; name < 50; ++name) ++heap.root<std::atomic<int>>(std::to_string(name));
  });
  for (int name = 0; name < 50; ++name) EXPECT_EQ(heap.root<std::atomic<int>>(std::to_string(name)), 4);
}

TEST_F(Roots, ANameHas1To255ArbitraryBytes) {
  const std::string longest = std::string("\0/\xff", 3) + std::string(252, 'n');
  open_heap().root<int>(longest) = 7;
  Heap heap = open_heap();
  EXPECT_EQ(heap.root<int>(longest), 7);
  const auto is_refused = fails_with(ErrorCode::invalid_argument, "1 to 255 bytes");
  EXPECT_THAT([&] { heap.root<int>(""); }, is_refused);
  EXPECT_THAT([&] { heap.root<int>(longest + "n"); }, is_refused);
  EXPECT_THAT([&] { heap.rename_root(longest, ""); }, is_refused);
}

TEST_F(Roots, AreListedByName) {
  store_account();
  Heap heap = open_heap();
  heap.root<Map>("map");
  heap.root<double>("level", 0, Memory::marked);
  EXPECT_EQ(heap.find<int>("absent"), nullptr);
  EXPECT_THAT(
      heap.roots(),
      ElementsAre(::testing::FieldsAre("account", HasSubstr("::Account"), 1U, sizeof(Account),
                                       Memory::watched, false),
                  ::testing::FieldsAre("level", "double", 0U, sizeof(double), Memory::marked, false),
                  ::testing::FieldsAre("map", "perdure::Map", 0U, sizeof(Map), Memory::marked, true)));
}

TEST_F(Roots, AnotherTypeNameIsRefused) {
  open_heap().root<RenamedAccount>("account");
  expect_account_refused("RenamedAccount', not as");
}

TEST_F(Roots, AnotherVersionIsRefused) {
  store_account();
  expect_account_refused("version 1, not version 0");
}

TEST_F(Roots, AnotherSizeIsRefused) {
  store_as_built_elsewhere([](detail::RootType& type) { type.size_bytes = 8; });
  expect_account_refused("a size of 8 bytes");
}

TEST_F(Roots, AnotherElementTypeIsRefused) {
  store_as_built_elsewhere(
      [](detail::RootType& type) { type.fingerprint = detail::root_type<AccountOfFloats>(0).fingerprint; });
  expect_account_refused("layout");
}

TEST_F(Roots, AnotherStandardLibraryIsRefused) {
  store_as_built_elsewhere([](detail::RootType& type) { type.abi = "libstdc++ cxx98"; });
  expect_account_refused("standard library 'libstdc++ cxx98'");
}

TEST_F(Roots, RenamingKeepsTheObjectAndOverwritesNothing) {
  store_account();
  crash_after("", [](Heap& heap) {
    const Account* const account = heap.find<Account>("account", 1);
    heap.root<int>("taken");
    EXPECT_THAT([&] { heap.rename_root("account", "taken"); },
                fails_with(ErrorCode::already_exists, "taken"));
    EXPECT_THAT([&] { heap.rename_root("absent", "new"); }, fails_with(ErrorCode::not_found, "absent"));
    heap.rename_root("account", "savings");
    EXPECT_EQ(heap.find<Account>("savings", 1), account);
    heap.sync();
  });
  Heap heap = open_heap();
  EXPECT_THAT(heap.roots(), ElementsAre(Field(&RootInfo::name, "savings"), Field(&RootInfo::name, "taken")));
  expect_account(heap.find<Account>("savings", 1));
  expect_sound();
}

TEST_F(Roots, DestroyingOneFreesItsMemoryAndItsName) {
  store_account();
  Heap heap = open_heap();
  EXPECT_TRUE(heap.destroy_root<Account>("account", 1));
  EXPECT_FALSE(heap.destroy_root<Account>("account", 1));
  heap.close();
  heap = open_heap();
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
  EXPECT_EQ(heap.root<int>("account"), 0);
}

TEST_F(Roots, AConstructorThatThrowsLeavesNothing) {
  Heap heap = open_heap();
  EXPECT_THROW(heap.root<Refusing>("root"), std::runtime_error);
  EXPECT_THAT(heap.roots(), IsEmpty());
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(Roots, OneCanHoldAMap) {
  struct Indexed {
    int count = 0;
    Map index;
  };
  open_heap().root<Indexed>("indexed").index.put("key", "value");
  expect_sound();
  Heap heap = open_heap();
  EXPECT_EQ(heap.root<Indexed>("indexed").index.get("key"), "value");
  heap.destroy_root<Indexed>("indexed");
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(Migrate, ConvertsOnceAndFreesTheOldRoot) {
  store_account();
  int conversions = 0;
  for (int start = 0; start < 2; ++start) {
    Heap heap = open_heap();
    expect_account(&heap.migrate<RenamedAccount, WideAccount>("account", 1, 2, [&](auto& old, auto& fresh) {
      ++conversions;
      widen(old, fresh);
    }));
  }
  EXPECT_EQ(conversions, 1);
  Heap heap = open_heap();
  EXPECT_TRUE(heap.destroy_root<WideAccount>("account", 2));
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(Migrate, CreatesAMissingRoot) {
  Heap heap = open_heap();
  const auto& fresh = heap.migrate<Account, WideAccount>("account", [](auto&, auto&) { ADD_FAILURE(); });
  EXPECT_EQ(heap.find<WideAccount>("account"), &fresh);
}

TEST_F(Migrate, RefusesARootThatIsNeitherOldNorNew) {
  store_account();
  Heap heap = open_heap();
  const auto from_floats = [&] {
    heap.migrate<AccountOfFloats, WideAccount>("account", 1, 2, [](auto&, auto&) {});
  };
  const auto from_version_0 = [&] { heap.migrate<Account, WideAccount>("account", 0, 2, widen); };
  EXPECT_THAT(from_floats, fails_with(ErrorCode::schema_mismatch, "layout"));
  EXPECT_THAT(from_version_0, fails_with(ErrorCode::schema_mismatch, "version 1"));
  expect_account(heap.find<Account>("account", 1));
}

TEST_F(Migrate, KeepsTheOldRootIfTheConverterOrTheConstructorThrows) {
  store_account();
  Heap heap = open_heap();
  const std::uint64_t allocated_bytes = heap.stats().allocated_bytes;
  const auto give_up = [](Account& old, WideAccount& fresh) {
    widen(old, fresh);
    throw std::runtime_error("half way");
  };
  EXPECT_THROW((heap.migrate<Account, WideAccount>("account", 1, 2, give_up)), std::runtime_error);
  EXPECT_THROW((heap.migrate<Account, Refusing>("account", 1, 2, [](auto&, auto&) {})), std::runtime_error);
  expect_account(heap.find<Account>("account", 1));
  EXPECT_EQ(heap.stats().allocated_bytes, allocated_bytes);
}

TEST_F(Migrate, IsAtomicInACrash) {
  store_account();
  const std::uint64_t allocated_bytes = open_heap().stats().allocated_bytes;
  crash_after("epoch=1ms", [](Heap& heap) {
    heap.migrate<Account, WideAccount>("account", 1, 2, [](Account& old, WideAccount& fresh) {
      widen(old, fresh);
      old.history.clear();
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      die();
    });
  });
  Heap heap = open_heap();
  expect_account(heap.find<Account>("account", 1));
  EXPECT_EQ(heap.stats().allocated_bytes, allocated_bytes);
}

}  // namespace
}  // namespace perdure::testing
