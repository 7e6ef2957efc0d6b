#include "medium/sim/trace_codec.hpp"

#include "base/error.hpp"

namespace perdure::sim {
namespace {

class Encoder {
 public:
  std::vector<std::byte> take() { return std::move(bytes_); }

  void put(std::uint64_t number) { append(bytes_of(number)); }
  void put(const std::string& text) { put(std::as_bytes(std::span(text))); }

  void put(Bytes data) {
    put(data.size());
    append(data);
  }

  void put(const FileSnapshot& file) {
    put(file.size_bytes);
    put(file.extents);
  }

  void put(const DirectorySnapshot& directory) {
    put(static_cast<std::uint64_t>(directory.has_value()));
    if (directory) put(*directory);
  }

  template <class Key, class Value>
  void put(const std::map<Key, Value>& entries) {
    put(entries.size());
    for (const auto& [key, value] : entries) {
      put(key);
      put(value);
    }
  }

 private:
  void append(Bytes data) { bytes_.insert(bytes_.end(), data.begin(), data.end()); }

  std::vector<std::byte> bytes_;
};

class Decoder {
 public:
  Decoder(Bytes bytes, std::string_view path) : rest_(bytes), path_(path) {}

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

  std::uint64_t number() { return load_unaligned<std::uint64_t>(take(word_bytes).data()); }
  void get(std::uint64_t& value) { value = number(); }
  void get(bool& value) { value = number() != 0; }

  void get(std::string& text) {
    const Bytes data = take(number());
    text.assign(reinterpret_cast<const char*>(data.data()), data.size());
  }

  void get(std::vector<std::byte>& bytes) {
    const Bytes data = take(number());
    bytes.assign(data.begin(), data.end());
  }

  void get(FileSnapshot& file) {
    get(file.size_bytes);
    get(file.extents);
  }

  void get(DirectorySnapshot& directory) {
    if (number() != 0) get(directory.emplace());
  }

  template <class Key, class Value>
  void get(std::map<Key, Value>& entries) {
    for (std::uint64_t left = number(); left > 0; --left) {
      Key key{};
      get(key);
      get(entries[key]);
    }
  }

 private:
  Bytes take(std::uint64_t size_bytes) {
    if (size_bytes > rest_.size()) fail(ErrorCode::damaged, "{}: the trace is cut short", path_);
    const Bytes taken = rest_.first(size_bytes);
    rest_ = rest_.subspan(size_bytes);
    return taken;
  }

  Bytes rest_;
  std::string_view path_;
};

/// The fields after `kind`, in their stored order.
template <class SomeOperation, class Visit>
void for_each_field(SomeOperation& operation, Visit visit) {
  visit(operation.directory);
  visit(operation.name);
  visit(operation.new_name);
  visit(operation.handle);
  visit(operation.offset);
  visit(operation.length);
  visit(operation.thread);
  visit(operation.is_streamed);
  visit(operation.keeps_caches);
  visit(operation.data);
  visit(operation.found);
  visit(operation.site);
  visit(operation.acknowledged);
}

}  // namespace

std::vector<std::byte> encode(const Operation& operation) {
  Encoder encoder;
  encoder.put(static_cast<std::uint64_t>(operation.kind));
  for_each_field(operation, [&](const auto& field) { encoder.put(field); });
  return encoder.take();
}

std::vector<Operation> decode_operations(Bytes bytes, std::string_view path) {
  std::vector<Operation> operations;
  for (Decoder decoder(bytes, path); !decoder.is_at_end();) {
    const std::uint64_t kind = decoder.number();
    if (kind > static_cast<std::uint64_t>(Operation::Kind::first_section)) {
      fail(ErrorCode::damaged, "{}: the trace holds an operation of the unknown kind {}", path, kind);
    }
    Operation& operation = operations.emplace_back();
    operation.kind = static_cast<Operation::Kind>(kind);
    for_each_field(operation, [&](auto& field) { decoder.get(field); });
  }
  return operations;
}

}  // namespace perdure::sim
