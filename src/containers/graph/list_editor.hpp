#pragma once

#include <cstdint>
#include <span>

#include "containers/graph/reader.hpp"
#include "heap/new_block.hpp"

namespace perdure::graph {

/// Changes adjacency lists, inside a section. The caller stores the `List` back. Each call returns false if
/// there was nothing to do, and changes nothing if it throws.
class ListEditor {
 public:
  ListEditor(const Reader& reader, detail::ThreadState& thread) : reader_(reader), thread_(thread) {}

  bool insert(List& list, Vertex vertex) const;
  /// Allocates nothing.
  bool erase(List& list, Vertex vertex) const;

 private:
  [[nodiscard]] detail::NewBlock new_run(std::span<const std::uint64_t> items, std::uint32_t capacity) const;
  /// Returns the run's offset, which is another if it was full.
  [[nodiscard]] Offset insert_item(Offset offset, std::uint32_t index, std::uint64_t item) const;
  void erase_item(Run& run, std::uint32_t index) const;
  void split(List& list, const Reader::Place& place) const;
  void join(List& list, std::uint32_t left_index) const;
  void set_count(Run& run, std::uint32_t count) const;
  void declare_items(Run& run, std::uint32_t index, std::uint32_t count) const;
  void free(Offset block) const;

  const Reader& reader_;
  detail::ThreadState& thread_;
};

}  // namespace perdure::graph
