#include "server/protocol/binary_protocol.hpp"

#include "server/protocol/binary_commands.hpp"
#include "server/protocol/binary_packet.hpp"

namespace perdure::server::protocol {
namespace {

bool is_part_allowed(BodyShape::Part part, std::size_t size_bytes) {
  return part != (size_bytes == 0 ? BodyShape::Part::required : BodyShape::Part::absent);
}

bool has_shape(const RequestHeader& header, const BodyShape& shape) {
  return is_part_allowed(shape.key, header.key_bytes) && is_part_allowed(shape.extras, header.extras_bytes) &&
         (header.extras_bytes == 0 || header.extras_bytes == shape.extras_bytes) &&
         (shape.may_have_value || header.body_bytes == header.extras_bytes + header.key_bytes);
}

}  // namespace

void BinaryProtocol::serve(Turn& turn) {
  if (turn.input.size() < packet_header_bytes) return turn.await(packet_header_bytes);
  const RequestHeader header = parse_request_header(turn.input);
  if (header.magic != request_magic) return turn.close_silently();

  turn.refusal = {.form = Refusal::Form::binary, .opcode = header.opcode, .opaque = header.opaque};
  turn.request_bytes = packet_header_bytes + header.body_bytes;
  const auto reject = [&](Status status, Step::Next next) {
    write_response(header.opcode, header.opaque, error_response(status), turn.output);
    turn.next = next;
  };

  // After a packet with wrong lengths, there is no telling where the next one starts.
  const BinaryCommand& command = binary_command(header.opcode);
  if (header.extras_bytes + header.key_bytes > header.body_bytes) {
    return reject(Status::unknown_opcode, Step::Next::close);
  }
  if (header.key_bytes > max_key_bytes) return reject(Status::invalid_arguments, Step::Next::close);
  if (command.serve == nullptr) return reject(Status::unknown_opcode, Step::Next::go_on);
  if (!has_shape(header, command.shape)) return reject(Status::invalid_arguments, Step::Next::close);

  const std::size_t key_offset = packet_header_bytes + header.extras_bytes;
  if (turn.input.size() < key_offset + header.key_bytes) return turn.await(key_offset + header.key_bytes);
  BinaryRequest request{.turn = turn,
                        .header = header,
                        .extras = turn.input.substr(packet_header_bytes, header.extras_bytes),
                        .key = turn.input.substr(key_offset, header.key_bytes),
                        .is_quiet = command.is_quiet};
  command.serve(request);
}

}  // namespace perdure::server::protocol
