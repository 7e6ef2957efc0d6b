// The adapters of vectors, strings and queues.

#include <gtest/gtest.h>
#include <perdure/queue.hpp>
#include <perdure/string.hpp>
#include <perdure/vector.hpp>

#include <algorithm>
#include <deque>

#include "collections/subject.hpp"

namespace perdure::testing {
namespace {

/// Makes a change that is spelled alike for a container and for its model.
void to_both(auto& container, auto& model, const auto& change) {
  change(container);
  change(model);
}

/// `make(sequence)` gives the same new element for either.
void change_vector(auto& vector, auto& model, Dice& dice, const auto& make) {
  const std::size_t size = model.size();
  const auto at = static_cast<std::ptrdiff_t>(dice.up_to(size));
  const auto span = static_cast<std::ptrdiff_t>(dice.up_to(std::min<std::size_t>(size - at, 6)));
  const std::size_t count = dice.below(20);
  const std::size_t other = size == 0 ? 0 : dice.below(size);
  switch (size == 0 ? dice.below(4) : dice.below(13)) {
    case 0:
      return to_both(vector, model, [&](auto& each) { each.push_back(make(each)); });
    case 1:
      return to_both(vector, model, [&](auto& each) { each.insert(each.begin() + at, count, make(each)); });
    case 2:
      return to_both(vector, model, [&](auto& each) { each.insert(each.begin() + at, make(each)); });
    case 3:
      return to_both(vector, model, [&](auto& each) { each.reserve(size + 10 * count); });
    case 4:
      return to_both(vector, model, [&](auto& each) { each.push_back(std::as_const(each)[other]); });
    case 5:
      return to_both(vector, model,
                     [&](auto& each) { each.insert(each.begin() + at, std::as_const(each)[other]); });
    case 6:
      return to_both(vector, model,
                     [&](auto& each) { each.erase(each.begin() + at, each.begin() + at + span); });
    case 7:
      return to_both(vector, model, [&](auto& each) { each.pop_back(); });
    case 8:
      return to_both(vector, model, [&](auto& each) { each.resize(size - std::min(size, count) + 8); });
    case 9:
      return to_both(vector, model, [&](auto& each) { each.shrink_to_fit(); });
    case 10:
      if (count > 5) break;
      return to_both(vector, model, [&](auto& each) { each.assign(8 * count, make(each)); });
    default:
      break;
  }
  const auto doomed = model[other];
  const std::size_t erased = erase_if(vector, [&](const auto& each) { return each == doomed; });
  EXPECT_EQ(erased, std::erase(model, doomed));
}

struct Numbers {
  using Container = Vector<int>;
  using Model = std::vector<int>;

  static Model read(const Container& vector) { return {vector.begin(), vector.end()}; }

  static void change(Heap& heap, Container& vector, Model& model, Dice& dice) {
    const int number = dice.number();
    if (model.empty() || dice.below(4) != 0) {
      return change_vector(vector, model, dice, [&](auto& /*each*/) { return number; });
    }
    const std::size_t index = dice.below(model.size());
    const std::size_t way = dice.below(4);
    const Section section = heap.write();
    to_both(vector, model, [&](auto& each) {
      if (way == 0) each[index] = number;
      if (way == 1) each.data()[index] = number;
      if (way == 2) std::ranges::sort(each);
      if (way == 3) std::copy(each.begin() + 1, each.end(), each.begin());
    });
  }
};

struct Note {
  std::string text;
  std::vector<int> marks;
  int rank = 0;
  bool operator==(const Note&) const = default;
};

struct StoredNote {  // NOLINT(bugprone-exception-escape): its moves may allocate
  String text;
  Vector<int> marks;
  int rank = 0;

  [[nodiscard]] Note read() const { return {text.str(), Numbers::read(marks), rank}; }
  bool operator==(const Note& note) const { return read() == note; }
};

struct Notes {
  using Container = Vector<StoredNote>;
  using Model = std::vector<Note>;

  static Model read(const Container& vector) {
    Model model;
    for (const StoredNote& note : vector) model.push_back(note.read());
    return model;
  }

  static void change(Heap& heap, Container& vector, Model& model, Dice& dice) {
    const std::string text = dice.text();
    const int number = dice.number();
    if (model.empty() || dice.below(4) != 0) {
      return change_vector(vector, model, dice, [&]<class Each>(Each& /*each*/) {
        return typename Each::value_type{text, {number, number + 1}, number};
      });
    }
    const std::size_t index = dice.below(model.size());
    const std::size_t way = dice.below(3);
    const Section section = heap.write();
    to_both(vector, model, [&](auto& each) {
      if (way == 0) each[index].text += text;
      if (way == 1) each[index].marks.push_back(number);
      if (way == 2) each[index].rank = number;
    });
  }
};

struct Text {
  using Container = String;
  using Model = std::string;

  static Model read(const Container& text) {
    EXPECT_EQ(text.c_str()[text.size()], '\0');
    return text.str();
  }

  static void change(Heap& heap, Container& text, Model& model, Dice& dice) {
    const std::string other = dice.text();
    const std::size_t at = dice.up_to(model.size());
    const std::size_t count = dice.below(40);
    const std::size_t way = dice.below(10);
    if (way == 9 && at < model.size()) {
      const Section section = heap.write();
      return to_both(text, model, [&](auto& each) { each[at] = '!'; });
    }
    to_both(text, model, [&](auto& each) {
      if (way == 0) each += other;
      if (way == 1) each.insert(at, other);
      if (way == 2) each.erase(at, count);
      if (way == 3) each.replace(at, count, other);
      if (way == 4) each.replace(at / 2, count / 2, std::string_view(each).substr(at, count));
      if (way == 5) each.resize(at + count, '.');
      if (way == 6) each.shrink_to_fit();
      if (way == 7) each = other;
      if (way >= 8) each.push_back('?');
    });
  }
};

template <class Stored, class Plain>
struct Line {
  using Container = Queue<Stored>;
  using Model = std::deque<Plain>;

  static Model read(const Container& queue) { return {queue.begin(), queue.end()}; }

  static Plain make(Dice& dice) {
    if constexpr (std::is_same_v<Plain, int>) {
      return dice.number();
    } else {
      return dice.text();
    }
  }

  static void change(Heap& heap, Container& queue, Model& model, Dice& dice) {
    const std::vector<Plain> values = {make(dice), make(dice), make(dice)};
    const std::size_t way = dice.below(model.empty() ? 5 : 16);
    if (way < 4) {
      queue.push(values[0]);
      model.push_back(values[0]);
    } else if (way == 4) {
      queue.push_range(values);
      model.insert(model.end(), values.begin(), values.end());
    } else if (way == 5) {
      queue.push(std::as_const(queue).front());
      model.push_back(model.front());
    } else if (way == 6) {
      const Section section = heap.write();
      to_both(queue, model, [&](auto& each) { *(each.end() - 1) = values[0]; });
    } else if (way == 7) {
      queue.shrink_to_fit();
    } else if (way < 11) {
      EXPECT_TRUE(queue.try_pop() == model.front());
      model.pop_front();
    } else if (way < 15) {
      queue.pop();
      model.pop_front();
    } else if (dice.below(4) == 0) {
      to_both(queue, model, [&](auto& each) { each = {values[0], values[1]}; });
    }
  }
};

}  // namespace

std::vector<SubjectKind> sequence_subjects() {
  return {{"Vector", make_subject<Numbers>},
          {"NestedVector", make_subject<Notes>},
          {"String", make_subject<Text>},
          {"Queue", make_subject<Line<int, int>>},
          {"QueueOfStrings", make_subject<Line<String, std::string>>}};
}

}  // namespace perdure::testing
