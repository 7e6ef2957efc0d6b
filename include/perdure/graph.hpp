#pragma once

#include <perdure/export.h>
#include <perdure/detail/function_ref.hpp>
#include <perdure/detail/layout.hpp>
#include <perdure/ptr.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace perdure {

namespace graph {
struct Header;
class Reader;
}  // namespace graph

/// A directed graph whose vertices are any 64-bit numbers, with at most one edge from one to another. Each
/// vertex has sorted lists of its successors and predecessors, so what a reader sees does not depend on the
/// order of the changes. It lives in a heap: as a root, as a member of one, or from `Heap::make`.
///
/// Threads need a lock or a transaction, unless all use only const members. Each change is atomic alone, or
/// part of the thread's open section. A change that throws has not happened, unless it met damage.
class PERDURE_API Graph {
 public:
  using Vertex = std::uint64_t;

  /// A view of vertices in ascending order. It lasts until the graph changes.
  class Neighbors {
   public:
    class iterator {  // NOLINT(readability-identifier-naming): the standard's name
     public:
      using iterator_category = std::forward_iterator_tag;
      using value_type = Vertex;
      using difference_type = std::ptrdiff_t;
      using pointer = const Vertex*;
      using reference = const Vertex&;

      const Vertex& operator*() const { return run_.front(); }
      iterator& operator++() {
        run_ = run_.subspan(1);
        if (run_.empty()) enter_next_run();
        return *this;
      }
      iterator operator++(int) {
        const iterator before = *this;
        ++*this;
        return before;
      }
      bool operator==(const iterator& other) const { return run_.data() == other.run_.data(); }

     private:
      friend class graph::Reader;
      PERDURE_API void enter_next_run();

      std::span<const Vertex> run_;
      std::span<const std::uint64_t> later_runs_;
    };
    using const_iterator = iterator;
    using value_type = Vertex;

    [[nodiscard]] iterator begin() const { return first_; }
    [[nodiscard]] iterator end() const { return {}; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

   private:
    friend class graph::Reader;

    iterator first_;
    std::size_t size_ = 0;
  };

  /// Throws `Error` if this object is not inside a heap.
  Graph();
  Graph(std::initializer_list<std::pair<Vertex, Vertex>> edges);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Each returns true if it changed the graph. An edge brings its vertices with it, and leaves them behind.
  bool add_vertex(Vertex vertex);
  bool add_edge(Vertex from, Vertex to);
  bool erase_edge(Vertex from, Vertex to);
  /// Also erases the edges from it and to it.
  bool erase_vertex(Vertex vertex);
  void clear();

  [[nodiscard]] bool has_vertex(Vertex vertex) const;
  [[nodiscard]] bool has_edge(Vertex from, Vertex to) const;
  [[nodiscard]] std::uint64_t vertex_count() const;
  [[nodiscard]] std::uint64_t edge_count() const;
  [[nodiscard]] bool empty() const { return vertex_count() == 0; }

  /// A vertex that is not in the graph has no neighbours. A degree takes one lookup.
  [[nodiscard]] Neighbors successors(Vertex vertex) const;
  [[nodiscard]] Neighbors predecessors(Vertex vertex) const;
  [[nodiscard]] std::uint64_t out_degree(Vertex vertex) const;
  [[nodiscard]] std::uint64_t in_degree(Vertex vertex) const;

  /// A copy, in ascending order.
  [[nodiscard]] std::vector<Vertex> vertices() const;
  /// In no particular order. `visit` returns true to go on. It may change the graph.
  void for_each_vertex(detail::FunctionRef<bool(Vertex)> visit) const;

  [[nodiscard]] bool operator==(const Graph& other) const;

  // NOLINTBEGIN(bugprone-exception-escape, performance-noexcept-swap): they check their heaps
  /// Exchanges the contents of two graphs of one heap.
  void swap(Graph& other);
  friend void swap(Graph& left, Graph& right) { left.swap(right); }
  // NOLINTEND(bugprone-exception-escape, performance-noexcept-swap)

 private:
  ptr<graph::Header> header_;
};

template <>
inline constexpr bool detail::is_container<Graph> = true;
template <>
struct detail::layout::Wrapper<Graph> : WrapperOf<Kind::perdure_graph> {};

}  // namespace perdure

template <>
inline constexpr bool std::ranges::enable_borrowed_range<perdure::Graph::Neighbors> = true;
