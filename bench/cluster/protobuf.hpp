#pragma once

// The two kinds of field in etcd's messages: varints, and bytes with a length.

#include <cstdint>
#include <string>
#include <string_view>

namespace perdure::bench {

struct ProtobufField {
  std::uint64_t number = 0;
  /// Of a string or an inner message.
  std::string_view bytes;
};

void append_protobuf_field(unsigned field, std::string_view bytes, std::string& message);

/// Its first occurrence. An absent field is 0 and empty. Throws if the message is malformed before it.
ProtobufField find_protobuf_field(unsigned field, std::string_view message);

}  // namespace perdure::bench
