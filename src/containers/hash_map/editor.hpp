#pragma once

#include <perdure/hash_map.hpp>

#include <initializer_list>
#include <string_view>

#include "containers/hash_map/table.hpp"

namespace perdure::hash_map {

/// Changes one key of a locked segment, inside a section. `HashMap::Entry` is its public face.
class Editor {
 public:
  using Parts = std::initializer_list<std::string_view>;

  /// `slot` is the key's, or empty if the map does not hold the key.
  Editor(const Table& table, Segment& segment, std::uint32_t tag, std::string_view key, Slot slot)
      : table_(table), segment_(segment), tag_(tag), slot_(slot), entry_(*this) {
    entry_.key_ = key;
    if (slot) entry_.value_ = table.record(slot).value();
  }
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor() {
    if (erased_) free_record(erased_);
  }

  HashMap::Entry& entry() { return entry_; }
  [[nodiscard]] bool has_erased() const { return static_cast<bool>(erased_); }

  void assign(Parts parts);
  void overwrite(std::size_t position, std::string_view bytes);
  void erase();
  bool repack();

 private:
  bool assign_in_place(Parts parts, std::size_t value_bytes);
  void assign_new_record(Parts parts, std::size_t value_bytes);
  void write(char* place, std::string_view bytes) const;
  void free_record(Slot slot) const noexcept;

  const Table& table_;
  Segment& segment_;
  std::uint32_t tag_;
  Slot slot_;
  /// An erased record is kept for now, since the entry's key may lie in it.
  Slot erased_;
  HashMap::Entry entry_;
};

}  // namespace perdure::hash_map
