#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <memory>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "support/long_run.hpp"

namespace perdure::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::size_t up_to(std::size_t limit) { return below(limit + 1); }
  int number() { return static_cast<int>(below(1000)); }
  /// Mostly short, and sometimes empty or of several lines.
  std::string text() {
    std::string letters(below(8) == 0 ? below(300) : below(12), ' ');
    for (char& letter : letters) letter = static_cast<char>('a' + below(26));
    return letters;
  }

 private:
  std::mt19937_64 random_;
};

/// A container that is a heap's only root, and a model of what it should hold.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual void create(Heap& heap) const = 0;
  /// Makes one random atomic change to the container, and unless that throws, to the model.
  virtual void change(Heap& heap, Dice& dice) = 0;
  /// A missing root counts as empty.
  [[nodiscard]] virtual bool matches(Heap& heap) const = 0;
  virtual void destroy(Heap& heap) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Subject> copy() const = 0;
};

/// An adapter has the types `Container` and `Model`, and the functions `change` and `read`.
template <class Adapter>
class SubjectOf final : public Subject {
 public:
  void create(Heap& heap) const override { heap.root<Container>("subject"); }
  void change(Heap& heap, Dice& dice) override {
    Adapter::change(heap, heap.root<Container>("subject"), model_, dice);
  }
  [[nodiscard]] bool matches(Heap& heap) const override {
    const Container* const container = heap.find<Container>("subject");
    return model_ == (container == nullptr ? Model() : Adapter::read(*container));
  }
  void destroy(Heap& heap) const override { heap.destroy_root<Container>("subject"); }
  [[nodiscard]] std::unique_ptr<Subject> copy() const override { return std::make_unique<SubjectOf>(*this); }

 private:
  using Container = typename Adapter::Container;
  using Model = typename Adapter::Model;

  Model model_;
};

template <class Adapter>
std::unique_ptr<Subject> make_subject() {
  return std::make_unique<SubjectOf<Adapter>>();
}

struct SubjectKind {
  const char* name;
  std::unique_ptr<Subject> (*make)();
};

std::vector<SubjectKind> sequence_subjects();
std::vector<SubjectKind> keyed_subjects();

/// One container on one engine and medium.
struct Pairing {
  SubjectKind subject;
  std::string engine;
  std::string medium;

  [[nodiscard]] std::string options() const { return "engine=" + engine + ",medium=" + medium; }
};

inline std::ostream& operator<<(std::ostream& stream, const Pairing& pairing) {
  std::string medium = pairing.medium;
  std::erase(medium, '-');
  return stream << pairing.subject.name << '_' << pairing.engine << '_' << medium;
}

/// Every container with each of these engines and media.
inline std::vector<Pairing> pairings(std::initializer_list<std::pair<const char*, const char*>> platforms) {
  std::vector<Pairing> all;
  for (const auto& subjects : {sequence_subjects(), keyed_subjects()}) {
    for (const SubjectKind& subject : subjects) {
      for (const auto& [engine, medium] : platforms) all.push_back({subject, engine, medium});
    }
  }
  return all;
}

/// How many seeds a test tries.
inline std::uint64_t seed_count() { return is_long_run() ? 20 : 1; }

}  // namespace perdure::testing
