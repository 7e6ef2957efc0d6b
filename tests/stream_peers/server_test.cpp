#include <poll.h>

#include "fixture.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using stream_peers::Call;
using stream_peers::protocol;
using ::testing::HasSubstr;
using ::testing::Not;

class StreamServer : public RemoteTest {
 protected:
  StreamServer() {
    Store writer = Store::open(path_);
    advance(writer, 1);
  }

  [[nodiscard]] net::Channel raw_channel(net::Protocol spoken = protocol) const {
    return {net::Socket::connect(net::Address::resolve(address_, 0), 10s), spoken, mib};
  }

  static void send(net::Channel& channel, const stream_peers::Request& request, std::uint32_t call = 1) {
    Encoder out;
    encode(out, request);
    channel.send({static_cast<std::uint16_t>(request.call), call, out.bytes()});
  }

  /// Reads to the end of the connection, and gives the reason for it.
  static std::string last_words(net::Channel& channel) {
    std::string words;
    while (const std::optional<net::Frame> frame = channel.receive(Clock::now() + 1min)) {
      Decoder in(frame->payload, "the server");
      if (frame->call == 0) words = stream_peers::decode_error(in).what();
    }
    return words;
  }
};

TEST_F(StreamServer, OnlyLoopbackAddressesGoWithoutAToken) {
  const auto require = [](std::string_view host, std::string_view token) {
    stream_peers::require_token_for(net::Address::resolve(host, 1).front(), token);
  };
  for (const std::string_view host : {"127.0.0.1", "::1"}) EXPECT_NO_THROW(require(host, ""));
  for (const std::string_view host : {"0.0.0.0", "::"}) {
    EXPECT_THAT([&] { require(host, ""); }, fails_with(ErrorCode::invalid_argument, "needs a token"));
    EXPECT_NO_THROW(require(host, "sesame"));
  }
}

TEST_F(StreamServer, OnlyTheWholeTokenIsAdmitted) {
  serve({.token = "Sesame"});
  EXPECT_EQ(connect("token=Sesame").latest(), 1);
  for (const std::string wrong : {"token=Ses", "token=sesame", "token=SesameSesame"}) {
    EXPECT_THAT([&] { std::ignore = connect(wrong); }, fails_with(ErrorCode::invalid_argument, "is wrong"));
  }
  EXPECT_THAT([&] { std::ignore = connect("token=" + std::string(1025, 's')); },
              fails_with(ErrorCode::invalid_argument, "at most 1024"));
  net::Channel ungreeted = raw_channel();
  send(ungreeted, {Call::ranks});
  EXPECT_THAT(last_words(ungreeted), HasSubstr("must be a greeting"));
}

TEST_F(StreamServer, AMalformedFrameDropsOnlyItsConnection) {
  Store bystander = connect();
  const auto answer_to = [&](const std::function<void(net::Channel&)>& misbehave) {
    net::Channel channel = raw_channel();
    send(channel, {Call::hello});
    misbehave(channel);
    return last_words(channel);
  };
  const auto bytes = [](std::string text) {
    text.resize(24);
    return [text](net::Channel& channel) { std::ignore = channel.socket().send(text); };
  };
  using namespace std::string_literals;
  EXPECT_THAT(answer_to(bytes("GET / HTTP/1.0\r\n")), HasSubstr("another protocol"));
  EXPECT_THAT(answer_to(bytes("PDST\2")), HasSubstr("version 2 of the protocol"));
  EXPECT_THAT(answer_to(bytes("PDST\1")), HasSubstr("checksum"));
  EXPECT_THAT(answer_to(bytes("PDST\1\0\1\0\1\0\0\0\xff\xff\xff\xff"s)), HasSubstr("above the limit"));
  EXPECT_THAT(answer_to([](net::Channel& channel) { channel.send({4, 2}); }), HasSubstr("malformed"));
  EXPECT_THAT(answer_to([](net::Channel& channel) { channel.send({99, 2}); }), HasSubstr("no call 99"));
  EXPECT_EQ(bystander.latest(), 1);
}

TEST_F(StreamServer, ACallBeforeTheOpenIsAnError) {
  net::Channel channel = raw_channel();
  send(channel, {Call::hello});
  ASSERT_TRUE(channel.receive());
  for (const Call call : {Call::latest, Call::wait, Call::read}) {
    send(channel, {.call = call, .size_bytes = tib});
    Decoder in(channel.receive().value().payload, "the server");
    EXPECT_EQ(stream_peers::decode_error(in).code(), ErrorCode::misuse);
  }
}

TEST_F(StreamServer, WaitsPastTheLimitAreRefusedAndTheRestEndWithTheConnection) {
  const Store writer = Store::open(path_);
  net::Channel channel = raw_channel();
  for (const Call call : {Call::hello, Call::open}) {
    send(channel, {call});
    ASSERT_TRUE(channel.receive());
  }
  for (std::uint32_t call = 1; call <= 33; ++call) send(channel, {Call::wait, 1}, call);
  const net::Frame refusal = channel.receive().value();
  EXPECT_EQ(refusal.call, 33);
  Decoder in(refusal.payload, "the server");
  EXPECT_THAT(stream_peers::decode_error(in).what(), HasSubstr("at most 32"));
  server_.reset();
}

TEST_F(StreamServer, AConnectionThatDoesNotGreetIsDropped) {
  serve({.greeting_time = 20ms});
  net::Channel silent = raw_channel();
  EXPECT_THAT(last_words(silent), HasSubstr("in time"));
}

TEST_F(StreamServer, ConnectionsPastTheLimitAreRefusedUntilOneEnds) {
  serve({.max_connections = 1});
  Store first = connect();
  EXPECT_THAT([&] { std::ignore = connect(); }, fails_with(ErrorCode::io, "limit of 1 connections"));
  first.close();
  const auto attempt = [&] { std::ignore = connect(); };
  EXPECT_TRUE(eventually([&] { return !fails_with(ErrorCode::io).comes_of(attempt); }));
}

TEST_F(StreamServer, AReaderRefusesAnotherVersionOfTheProtocol) {
  const std::vector<net::Listener> listeners = net::Listener::bind_tcp({{std::string("127.0.0.1")}}, 0);
  address_ = listeners[0].address().to_string();
  EXPECT_THAT([&] { std::ignore = connect(); }, fails_with(ErrorCode::io, "cannot connect to " + address_));
  listeners[0].listen(1);
  std::thread newer_server([&] {
    pollfd wanted = {listeners[0].descriptor(), POLLIN, 0};
    ::poll(&wanted, 1, -1);
    net::Channel(listeners[0].accept().value(), {protocol.magic, 2}, kib).send({});
  });
  EXPECT_THAT([&] { std::ignore = connect(); }, fails_with(ErrorCode::unsupported, "version 2"));
  newer_server.join();
}

}  // namespace
}  // namespace perdure::testing
