#include <gtest/gtest.h>
#include <perdure/perdure.hpp>

#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <queue>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace perdure {
namespace {

using detail::layout_fingerprint;

template <class... Types>
bool all_differ() {
  return std::set<std::uint64_t>{layout_fingerprint<Types>()...}.size() == sizeof...(Types);
}

template <class First, class Second>
struct Two {
  First first;
  Second second;
};

template <class T>
using Vector = std::vector<T, allocator<T>>;

template <class Value>
struct Tree {
  Value value;
  Vector<Tree> children;
  Tree* parent;
};

TEST(Fingerprint, IgnoresNamesAndQualifiers) {
  struct Account {
    int id;
    double balance;
    Vector<Two<int, float>> history;
  };
  struct Entry {
    int when;
    float amount;
  };
  struct OldAccount {
    const int number = 7;
    double funds;
    Vector<Entry> entries;
  };
  EXPECT_EQ(layout_fingerprint<Account>(), layout_fingerprint<OldAccount>());
}

TEST(Fingerprint, TellsNumbersOfOneSizeApart) {
  enum class Colour : int {};
  EXPECT_TRUE((all_differ<int, unsigned, float, Colour>()));
  EXPECT_TRUE((all_differ<std::int64_t, std::uint64_t, double, void*, ptr<void>>()));
  EXPECT_TRUE((all_differ<bool, char, signed char, unsigned char, std::byte>()));
}

TEST(Fingerprint, NoticesRetypedAndReorderedFields) {
  EXPECT_TRUE((all_differ<Two<int, int>, Two<int, unsigned>, Two<int, float>, Two<float, int>>()));
}

TEST(Fingerprint, NoticesAFieldAddedInPadding) {
  struct Before {
    double wide;
    int narrow;
  };
  struct After {
    double wide;
    int narrow;
    int added;
  };
  static_assert(sizeof(Before) == sizeof(After));
  EXPECT_TRUE((all_differ<Before, After>()));
}

TEST(Fingerprint, SeesIntoArraysAndNestedStructs) {
  EXPECT_TRUE((
      all_differ<Two<int[2], int[4]>, Two<int[4], int[2]>, Two<int[2], float[4]>, Two<int[2], int[2][2]>>()));
  EXPECT_TRUE((all_differ<Two<int, Two<int, int>[2]>, Two<int, Two<int, float>[2]>>()));
}

TEST(Fingerprint, AllowsAnArrayToBecomeAStdArray) {
  EXPECT_EQ((layout_fingerprint<Two<int, float[3]>>()),
            (layout_fingerprint<Two<int, std::array<float, 3>>>()));
}

template <class T>
using Holders =
    std::tuple<std::vector<T>, std::deque<T>, std::list<T>, std::forward_list<T>, std::set<T>,
               std::multiset<T>, std::unordered_set<T>, std::unordered_multiset<T>, std::map<T, char>,
               std::map<char, T>, std::multimap<char, T>, std::unordered_map<char, T>, std::queue<T>,
               Vector<T>, Vector<Vector<T>>, std::pair<int, T>, std::tuple<int, T>, std::optional<T>,
               std::array<T, 2>, std::variant<char, T>, std::atomic<T>, T*, T**, ptr<T>>;

template <class... Left, class... Right>
bool all_differ(std::tuple<Left...>* /*left*/, std::tuple<Right...>* /*right*/) {
  return all_differ<Two<char, Left>..., Two<char, Right>...>();
}

TEST(Fingerprint, TellsContainersAndTheirElementsApart) {
  EXPECT_TRUE(all_differ(static_cast<Holders<int>*>(nullptr), static_cast<Holders<float>*>(nullptr)));
  EXPECT_TRUE((all_differ<string, std::u8string, std::string, Vector<char>, std::vector<bool>>()));
}

TEST(Fingerprint, NoticesAChangedUnitOfTime) {
  using std::chrono::milliseconds, std::chrono::seconds, std::chrono::sys_time;
  EXPECT_TRUE((all_differ<seconds, milliseconds, sys_time<seconds>, sys_time<milliseconds>, std::int64_t>()));
}

TEST(Fingerprint, EndsOnRecursiveTypes) { EXPECT_TRUE((all_differ<Tree<int>, Tree<float>>())); }

TEST(Fingerprint, IsTheSameWhetherOrNotAPointeeIsDefined) {
  struct OnlyDeclared;
  struct Defined {
    int value;
  };
  EXPECT_EQ((layout_fingerprint<Two<OnlyDeclared*, ptr<OnlyDeclared>>>()),
            (layout_fingerprint<Two<Defined*, ptr<Defined>>>()));
}

TEST(Fingerprint, TellsPerduresOwnTypesFromOthersOfTheirSize) {
  class Hidden {
    [[maybe_unused]] std::uint64_t value_;
  };
  EXPECT_TRUE((all_differ<Two<int, Map>, Two<int, mutex>, Two<int, Hidden>, Two<int, std::uint64_t>>()));
}

}  // namespace
}  // namespace perdure
