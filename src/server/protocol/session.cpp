#include "server/protocol/session.hpp"

#include <algorithm>
#include <exception>
#include <new>

#include "server/protocol/binary_packet.hpp"
#include "server/protocol/binary_protocol.hpp"
#include "server/protocol/text_protocol.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server {
namespace {

Protocols choose_protocol(Protocols allowed, char first_byte) {
  if (allowed != Protocols::automatic) return allowed;
  return static_cast<std::uint8_t>(first_byte) == protocol::request_magic ? Protocols::binary
                                                                          : Protocols::ascii;
}

Step step_without_reply(std::size_t consumed_bytes, Step::Next next) {
  return {.consumed_bytes = consumed_bytes, .next = next, .refusal = {.form = Refusal::Form::silent}};
}

}  // namespace

void write_refusal(const Refusal& refusal, std::string_view reason, std::string& output) {
  switch (refusal.form) {
    case Refusal::Form::silent:
      return;
    case Refusal::Form::text:
    case Refusal::Form::breaking:
      output.append("SERVER_ERROR ").append(reason).append("\r\n");
      return;
    case Refusal::Form::binary:
      protocol::write_response(refusal.opcode, refusal.opaque,
                               {.status = protocol::Status::internal_error, .value = reason}, output);
      return;
  }
}

Session::Session(Context& context) : context_(context) {}

Session::~Session() = default;

Step Session::step(std::string_view input, std::string& output) {
  if (unwanted_bytes_ != 0) {
    const std::size_t dropped_bytes = std::min<std::uint64_t>(unwanted_bytes_, input.size());
    unwanted_bytes_ -= dropped_bytes;
    return step_without_reply(dropped_bytes,
                              unwanted_bytes_ == 0 ? Step::Next::go_on : Step::Next::need_input);
  }
  if (input.size() < awaited_bytes_) return step_without_reply(0, Step::Next::need_input);
  if (!protocol_) {
    if (input.empty()) return step_without_reply(0, Step::Next::need_input);
    adopt(choose_protocol(context_.host.settings().protocols, input.front()));
  }

  protocol::Turn turn{.context = context_, .input = input, .output = output};
  const std::size_t start = output.size();
  try {
    if (previewed_bytes_ == 0) previewed_bytes_ = protocol_->look_ahead(input, context_.store);
    protocol_->serve(turn);
  } catch (const std::exception& failure) {
    const bool is_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    output.resize(start);
    write_refusal(turn.refusal, is_memory ? "out of memory" : "cannot read the heap; see the server's log",
                  output);
    throw;
  }
  const std::size_t consumed_bytes = std::min<std::uint64_t>(turn.request_bytes, input.size());
  unwanted_bytes_ = turn.request_bytes - consumed_bytes;
  previewed_bytes_ -= std::min(previewed_bytes_, consumed_bytes);
  awaited_bytes_ = turn.awaited_bytes;
  return {.consumed_bytes = consumed_bytes, .next = turn.next, .refusal = turn.refusal};
}

void Session::adopt(Protocols protocol) {
  chosen_ = protocol;
  protocol_.reset();
  if (protocol == Protocols::ascii) protocol_ = std::make_unique<protocol::TextProtocol>();
  if (protocol == Protocols::binary) protocol_ = std::make_unique<protocol::BinaryProtocol>();
}

bool Session::is_between_requests() const {
  return unwanted_bytes_ == 0 && (!protocol_ || protocol_->is_between_requests());
}

std::string Session::bookmark() const {
  Encoder fields;
  fields.number(static_cast<std::uint64_t>(protocol_ ? chosen_ : context_.host.settings().protocols));
  if (!is_between_requests()) {
    fields.number(unwanted_bytes_);
    if (protocol_) protocol_->save(fields);
  }
  return std::string(chars_of(fields.bytes()));
}

void Session::resume_at(std::string_view bookmark) {
  Decoder fields(bytes_of_text(bookmark), "a session's bookmark");
  adopt(static_cast<Protocols>(fields.number_up_to(static_cast<std::uint64_t>(Protocols::binary))));
  unwanted_bytes_ = awaited_bytes_ = previewed_bytes_ = 0;
  if (fields.is_at_end()) return;
  unwanted_bytes_ = fields.number();
  if (protocol_) protocol_->restore(fields);
}

}  // namespace perdure::server
