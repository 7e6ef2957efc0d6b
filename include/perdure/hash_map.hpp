#pragma once

#include <perdure/export.h>
#include <perdure/detail/function_ref.hpp>
#include <perdure/detail/storable.hpp>
#include <perdure/ptr.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace perdure {

namespace hash_map {
struct Header;
class Editor;
}  // namespace hash_map

/// An unordered map from byte strings to byte strings, which lives in a heap: as a root, as a member of
/// one, or from `Heap::make`. It grows and shrinks a few hundred keys at a time, so no call waits for a
/// rehash. Each map stores a random seed, so keys that collide in one map are unlikely to in another.
///
/// Any number of threads may use it at once. Each call locks one part of the map, of about 400 keys. Each
/// change is atomic alone, or part of the thread's open section. A change that throws has not happened.
/// Any call may throw `Error` if it is the first to reach a damaged part of the heap.
class PERDURE_API HashMap {
 public:
  static constexpr std::size_t max_key_bytes = std::size_t{64} << 10;
  static constexpr std::size_t max_value_bytes = std::size_t{1} << 30;

  /// Returns true to go on. The views last until it returns. It may change the map.
  using Visitor = detail::FunctionRef<bool(std::string_view key, std::string_view value)>;

  /// Throws `Error` if this object is not inside a heap.
  HashMap();
  HashMap(const HashMap&) = delete;
  HashMap& operator=(const HashMap&) = delete;
  ~HashMap();

  /// Stores `value` under `key`. Returns true if the key is new.
  bool put(std::string_view key, std::string_view value);

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const;

  /// Returns true if the key existed.
  bool erase(std::string_view key);

  /// If `key` holds `expected`, stores `desired` and returns true. No value means "absent" in both.
  bool compare_and_swap(std::string_view key, std::optional<std::string_view> expected,
                        std::optional<std::string_view> desired);

  /// Visits the keys in no particular order. It is not a snapshot: it sees once each key that is present
  /// throughout, and may or may not see concurrent changes.
  void for_each(Visitor visit) const;

  /// The number of keys. Exact when no change is under way.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// The heap memory that the keys, the values and the table take.
  [[nodiscard]] std::uint64_t memory_bytes() const;

  /// Exchanges the contents of two maps of one heap, while no other thread uses either.
  // NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): it checks its heaps
  void swap(HashMap& other);

  // Access in place, with no copy. These callbacks run under a lock: keep them short, and do not `sync` in
  // them. One that reaches for any `HashMap` key of the same heap gets an `Error`, since that could deadlock.

  /// A key that `update` has locked, whether or not the map holds it.
  class PERDURE_API Entry {
   public:
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() = default;

    /// Views last until the next change to this entry. An entry without a value has an empty one.
    [[nodiscard]] std::string_view key() const { return key_; }
    [[nodiscard]] bool has_value() const { return value_.data() != nullptr; }
    [[nodiscard]] std::string_view value() const { return value_; }

    /// Stores the parts, one after another, as the value. They may lie in the present value.
    void assign(std::initializer_list<std::string_view> parts);
    void assign(std::string_view value) { assign({value}); }

    /// Replaces some bytes of the value, and logs only those. Throws if they reach past its end.
    void overwrite(std::size_t position, std::string_view bytes);

    /// Does nothing if there is no value.
    void erase();

    /// Moves the value if it lies in a sparse part of the heap, so that the part can serve other sizes.
    /// Returns true if it moved.
    bool repack();

   private:
    friend class hash_map::Editor;
    explicit Entry(hash_map::Editor& editor) : editor_(editor) {}

    hash_map::Editor& editor_;
    std::string_view key_;
    std::string_view value_;
  };

  /// Calls `look` with the value of `key`, if there is one, and returns whether there was.
  bool read(std::string_view key, detail::FunctionRef<void(std::string_view value)> look) const;

  /// Brings these keys into the processor's cache, faster than using them one by one would. It may call
  /// `look` for each value that it finds, so that the caller can fetch what belongs to it.
  void prefetch(std::span<const std::string_view> keys,
                detail::FunctionRef<void(std::string_view key, std::string_view value)> look) const;

  /// Calls `change` once, in a section. If it throws, the changes that it had made stay.
  void update(std::string_view key, detail::FunctionRef<void(Entry&)> change);

  /// Calls `look` for the keys in one part of the map, and returns the cursor of the next part. A sweep
  /// starts at cursor 0, ends when 0 is returned, and sees once each key that is present throughout.
  std::uint64_t read_some(std::uint64_t cursor,
                          detail::FunctionRef<void(std::string_view key, std::string_view value)> look) const;

  /// As `read_some`, in a section, for changes.
  std::uint64_t update_some(std::uint64_t cursor, detail::FunctionRef<void(Entry&)> change);

 private:
  ptr<hash_map::Header> header_;
};

template <>
inline constexpr bool detail::is_container<HashMap> = true;

}  // namespace perdure
