#pragma once

// Plain models of the ready services. They spell requests and replies as docs/replicated-services.md does,
// with none of the product's code, so they also pin the encodings.

#include <perdure/replica.hpp>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace perdure::testing::models {

inline std::string word(std::uint64_t value) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

inline std::string flag(bool value) { return {value ? '\1' : '\0'}; }

inline std::string text(const std::string& value) {
  std::string length;
  std::size_t left = value.size();
  for (; left >= 128; left /= 128) length += static_cast<char>(128 + left % 128);
  return length + static_cast<char>(left) + value;
}

inline std::string optional_text(const std::optional<std::string>& value) {
  return value ? flag(true) + text(*value) : flag(false);
}

inline bool is_update(const std::string& request) {
  return !request.empty() && std::isupper(static_cast<unsigned char>(request[0])) != 0;
}

/// A random request, and the reply that it must get after all the earlier ones.
struct Exchange {
  std::string request;
  std::string reply;
};

/// Draws from few keys, so that requests often meet.
class MapModel {
 public:
  using Service = replica::MapService;

  Exchange next() {
    const std::string key = draw_key();
    const std::optional<std::string> old =
        entries_.contains(key) ? std::optional(entries_[key]) : std::nullopt;
    switch (random_() % 9) {
      case 0:
      case 1:
      case 2:
        entries_[key] = draw_value();
        return {"P" + text(key) + text(entries_[key]), flag(!old)};
      case 3:
        return {"E" + text(key), flag(entries_.erase(key) == 1)};
      case 4:
        return compare_and_swap(key, old);
      case 5:
        return {"s", word(entries_.size())};
      case 6:
        return list(key, 1 + random_() % 8);
      default:
        return {"g" + text(key), flag(old.has_value()) + old.value_or("")};
    }
  }

  void digest(replica::Digest& contents) const {
    for (const auto& [key, value] : entries_) contents.add({key, value});
  }

 private:
  std::string draw_key() {
    const std::size_t length = random_() % 5 * 5;
    return std::string(length, "\0a\xff"[random_() % 3]);
  }

  std::string draw_value() {
    const std::size_t length = random_() % 4 * 70;
    return std::string(length, static_cast<char>(random_()));
  }

  std::optional<std::string> draw_value_or_none() {
    return random_() % 3 == 0 ? std::nullopt : std::optional(draw_value());
  }

  Exchange compare_and_swap(const std::string& key, const std::optional<std::string>& old) {
    const std::optional<std::string> expected = random_() % 2 == 0 ? old : draw_value_or_none();
    const std::optional<std::string> desired = draw_value_or_none();
    if (expected == old && desired) entries_[key] = *desired;
    if (expected == old && !desired) entries_.erase(key);
    return {"C" + text(key) + optional_text(expected) + optional_text(desired), flag(expected == old)};
  }

  [[nodiscard]] Exchange list(const std::string& from, std::size_t limit) const {
    std::string page;
    auto entry = entries_.lower_bound(from);
    for (std::size_t count = 0; count < limit && entry != entries_.end(); ++count, ++entry)
      page += text(entry->first) + text(entry->second);
    return {"l" + text(from) + word(limit),
            optional_text(entry == entries_.end() ? std::nullopt : std::optional(entry->first)) + page};
  }

  std::mt19937_64 random_{1};
  std::map<std::string, std::string> entries_;
};

class GraphModel {
 public:
  using Service = replica::GraphService;

  Exchange next() {
    const std::uint64_t from = draw_vertex();
    const std::uint64_t to = draw_vertex();
    const std::string edge = word(from) + word(to);
    switch (random_() % 18) {
      case 0:
        return {"V" + word(from), word(vertices_.insert(from).second)};
      case 1:
        std::erase_if(edges_, [&](const Edge& old) { return old.first == from || old.second == from; });
        return {"X" + word(from), word(vertices_.erase(from))};
      case 2:
      case 3:
        return {"E" + edge, word(edges_.erase({from, to}))};
      case 4:
        return {"v" + word(from), word(vertices_.count(from))};
      case 5:
        return {"e" + edge, word(edges_.count({from, to}))};
      case 6:
        return {"o" + word(from), word(neighbors(from, true).size())};
      case 7:
        return {"i" + word(from), word(neighbors(from, false).size())};
      case 8:
        return page("f" + edge, neighbors(from, true), to);
      case 9:
        return page("b" + edge, neighbors(from, false), to);
      case 10:
        return {"s", word(vertices_.size()) + word(edges_.size())};
      default:
        vertices_.insert({from, to});
        return {"A" + edge, word(edges_.insert({from, to}).second)};
    }
  }

  void digest(replica::Digest& contents) const {
    for (const std::uint64_t vertex : vertices_) contents.add({word(vertex)});
    for (const auto& [from, to] : edges_) contents.add({word(from), word(to)});
  }

 private:
  using Edge = std::pair<std::uint64_t, std::uint64_t>;

  /// The least and the greatest vertex are among them.
  std::uint64_t draw_vertex() { return random_() % 14 - 2; }

  [[nodiscard]] std::set<std::uint64_t> neighbors(std::uint64_t vertex, bool is_forward) const {
    std::set<std::uint64_t> found;
    for (const auto& [from, to] : edges_) {
      if ((is_forward ? from : to) == vertex) found.insert(is_forward ? to : from);
    }
    return found;
  }

  Exchange page(const std::string& request, const std::set<std::uint64_t>& all, std::uint64_t first) {
    const std::size_t limit = 1 + random_() % 3;
    std::string listed;
    auto vertex = all.lower_bound(first);
    for (std::size_t count = 0; count < limit && vertex != all.end(); ++count) listed += word(*vertex++);
    return {request + word(limit), (vertex == all.end() ? flag(false) : flag(true) + word(*vertex)) + listed};
  }

  std::mt19937_64 random_{2};
  std::set<std::uint64_t> vertices_;
  std::set<Edge> edges_;
};

class VotesModel {
 public:
  using Service = replica::VotesService;

  Exchange next() {
    const std::uint64_t id = random_() % 30 - 2;
    const bool exists = articles_.contains(id);
    switch (random_() % 12) {
      case 0:
      case 1: {
        const std::string title(random_() % 150, 't');
        articles_.insert({id, {id, 0, title}});
        return {"S" + word(id) + text(title), exists ? flag(false) : score_of(id)};
      }
      case 2: {
        const std::string reply = score_of(id);
        articles_.erase(id);
        return {"E" + word(id), reply};
      }
      case 3:
        return {"g" + word(id), exists ? spelled(articles_[id]) : ""};
      case 4:
      case 5:
        return top(1 + random_() % 25);
      default: {
        const bool is_up = random_() % 2 == 0;
        if (exists) articles_[id].score += is_up ? 1 : -1;
        return {(is_up ? "U" : "D") + word(id), score_of(id)};
      }
    }
  }

  void digest(replica::Digest& contents) const {
    for (const auto& [id, article] : articles_) contents.add({word(id), word(article.score), article.title});
  }

 private:
  static std::string spelled(const replica::Article& article) {
    return word(article.id) + word(article.score) + text(article.title);
  }

  [[nodiscard]] std::string score_of(std::uint64_t id) const {
    return articles_.contains(id) ? flag(true) + word(articles_.at(id).score) : flag(false);
  }

  [[nodiscard]] Exchange top(std::size_t count) const {
    std::set<std::pair<std::int64_t, std::uint64_t>> ranked;
    for (const auto& [id, article] : articles_) ranked.insert({-article.score, id});
    Exchange exchange{"t" + word(count), ""};
    for (auto place = ranked.begin(); count > 0 && place != ranked.end(); --count, ++place)
      exchange.reply += spelled(articles_.at(place->second));
    return exchange;
  }

  std::mt19937_64 random_{3};
  std::map<std::uint64_t, replica::Article> articles_;
};

}  // namespace perdure::testing::models
