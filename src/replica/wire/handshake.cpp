#include "replica/wire/handshake.hpp"

#include <sodium.h>

#include "base/threads.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

using Nonce = std::array<std::byte, 16>;
using Proof = std::array<unsigned char, crypto_auth_hmacsha256_BYTES>;

Nonce make_nonce() {
  const Uuid random = Uuid::generate();
  return load_unaligned<Nonce>(random.bytes.data());
}

Proof prove(std::string_view secret, Kind kind, Bytes nonce, Bytes fields) {
  const auto data_of = [](Bytes bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); };
  const std::string key(secret);  // Its data is never null.
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, data_of(bytes_of_text(key)), key.size());
  for (const Bytes part : {bytes_of(kind), nonce, fields}) {
    crypto_auth_hmacsha256_update(&state, data_of(part), part.size());
  }
  Proof proof;
  crypto_auth_hmacsha256_final(&state, proof.data());
  return proof;
}

void append_proof(Encoder& fields, std::string_view secret, Kind kind, Bytes nonce) {
  const Proof proof = prove(secret, kind, nonce, fields.bytes());
  fields.raw(bytes_of(proof));
}

/// The fields of a frame whose proof holds.
Decoder proven_fields(const net::Frame& frame, std::string_view secret, Kind kind, Bytes nonce) {
  if (kind_of(frame) != kind || frame.payload.size() < sizeof(Proof)) decoder_of(frame).refuse();
  const Bytes fields = frame.payload.first(frame.payload.size() - sizeof(Proof));
  const Proof proof = prove(secret, kind, nonce, fields);
  if (sodium_memcmp(proof.data(), frame.payload.data() + fields.size(), sizeof proof) != 0) {
    fail(ErrorCode::denied, "the two ends do not have the same secret");
  }
  return {fields, "a message"};
}

net::Frame await_frame(net::Channel& channel, const std::string& address, net::Deadline deadline) {
  std::optional<net::Frame> frame;
  try {
    frame = channel.receive(deadline);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", address, error.what());
  }
  if (!frame) fail(ErrorCode::io, "{} closed the connection", address);
  if (kind_of(*frame) == Kind::refusal) throw_refusal(*frame, address);
  return *frame;
}

}  // namespace

Challenge::Challenge() : nonce_(make_nonce()) {}

Hello Challenge::read_hello(const net::Frame& frame, std::string_view secret) {
  Decoder in = proven_fields(frame, secret, Kind::hello, nonce_);
  Hello hello;
  hello.id = in.word();
  hello.purpose = static_cast<Purpose>(in.number_up_to(static_cast<std::uint64_t>(Purpose::copy)));
  hello.address = decode_address(in);
  hello.service = in.text();
  hello.cluster = in.value<Uuid>();
  callers_nonce_ = in.value<Nonce>();
  return hello;
}

Encoder Challenge::encode(const Welcome& welcome, std::string_view secret) const {
  Encoder out;
  out.word(welcome.id);
  out.raw(bytes_of(welcome.cluster));
  out.number(static_cast<std::uint64_t>(welcome.election_timeout.count()));
  append_proof(out, secret, Kind::welcome, callers_nonce_);
  return out;
}

Encoder encode_refusal(const Error& reason) {
  Encoder out;
  out.number(static_cast<std::uint64_t>(reason.code()));
  out.text(std::string_view(reason.what()).substr(0, kib));
  return out;
}

void throw_refusal(const net::Frame& frame, std::string_view address) {
  Decoder in = decoder_of(frame);
  const auto code = static_cast<ErrorCode>(in.number_up_to(static_cast<std::uint64_t>(ErrorCode::denied)));
  fail(code, "{} refused: {}", address, printable(in.text()));
}

Call dial(const std::string& address, const Hello& hello, std::string_view secret,
          std::chrono::milliseconds patience) {
  net::Channel channel(net::Socket::connect(net::Address::resolve(address, 0), patience), protocol,
                       max_control_bytes);
  const Clock::time_point deadline = Clock::now() + patience;
  const auto challenge = decoder_of(await_frame(channel, address, deadline)).value<Nonce>();
  const Nonce nonce = make_nonce();
  Encoder out;
  out.word(hello.id);
  out.number(static_cast<std::uint64_t>(hello.purpose));
  out.text(hello.address);
  out.text(hello.service);
  out.raw(bytes_of(hello.cluster));
  out.raw(nonce);
  append_proof(out, secret, Kind::hello, challenge);
  channel.send(frame_of(Kind::hello, out.bytes()), deadline);

  Decoder in = proven_fields(await_frame(channel, address, deadline), secret, Kind::welcome, nonce);
  Welcome welcome;
  welcome.id = in.word();
  welcome.cluster = in.value<Uuid>();
  welcome.election_timeout = std::chrono::milliseconds(in.number_up_to(UINT32_MAX));
  return {std::move(channel).release(), welcome};
}

}  // namespace perdure::replica
