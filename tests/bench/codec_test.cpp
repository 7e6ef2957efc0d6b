#include "servers/codec.hpp"

#include <gmock/gmock.h>

#include <set>

namespace perdure::bench {
namespace {

constexpr std::uint64_t sample_key = 0x0123456789abcdef;
constexpr Operation sample_get{Operation::Kind::get, sample_key, 0};
constexpr Operation sample_put{Operation::Kind::put, sample_key, 7};

/// Not a whole number of words.
std::string sample_value(std::uint64_t key = sample_key, std::uint64_t stamp = 7) {
  std::string value(21, '\0');
  write_item_value(key, stamp, value);
  return value;
}

Codec sample_codec(Protocol protocol) { return {protocol, ValueSizes(21)}; }

std::string request_for(Protocol protocol, const Operation& operation) {
  std::string request;
  sample_codec(protocol).append_request(operation, request);
  return request;
}

std::string hit_with(Protocol protocol, const std::string& value) {
  if (protocol == Protocol::meta) return "VA 21\r\n" + value + "\r\n";
  return protocol == Protocol::redis ? "$21\r\n" + value + "\r\n"
                                     : "VALUE 0123456789abcdef 0 21\r\n" + value + "\r\nEND\r\n";
}

TEST(BenchCodec, WritesRequestsInEachProtocol) {
  EXPECT_EQ(request_for(Protocol::text, sample_get), "get 0123456789abcdef\r\n");
  EXPECT_EQ(request_for(Protocol::text, sample_put),
            "set 0123456789abcdef 0 0 21\r\n" + sample_value() + "\r\n");
  EXPECT_EQ(request_for(Protocol::meta, sample_get), "mg 0123456789abcdef v\r\n");
  EXPECT_EQ(request_for(Protocol::redis, sample_get), "*2\r\n$3\r\nGET\r\n$16\r\n0123456789abcdef\r\n");
  EXPECT_EQ(request_for(Protocol::redis, sample_put),
            "*3\r\n$3\r\nSET\r\n$16\r\n0123456789abcdef\r\n$21\r\n" + sample_value() + "\r\n");
}

TEST(BenchCodec, TakesAReplyOnlyWhenItIsWhole) {
  for (const Protocol protocol : {Protocol::text, Protocol::meta, Protocol::redis}) {
    const Codec codec = sample_codec(protocol);
    const std::string hit = hit_with(protocol, sample_value());
    for (std::size_t size = 0; size < hit.size(); ++size) {
      EXPECT_EQ(codec.check_reply(sample_get, hit.substr(0, size)), 0U) << size;
    }
    EXPECT_EQ(codec.check_reply(sample_get, hit + hit), hit.size());
  }
}

TEST(BenchCodec, AnyWrongByteInAHitIsAnError) {
  for (const Protocol protocol : {Protocol::text, Protocol::meta, Protocol::redis}) {
    const std::string hit = hit_with(protocol, sample_value());
    for (std::size_t place = 0; place < hit.size(); ++place) {
      std::string damaged = hit;
      damaged[place] ^= 1;
      EXPECT_THROW((void)sample_codec(protocol).check_reply(sample_get, damaged), std::runtime_error)
          << place;
    }
  }
}

TEST(BenchCodec, MissesAndRefusalsAreErrors) {
  const Codec text = sample_codec(Protocol::text);
  const Codec resp = sample_codec(Protocol::redis);
  EXPECT_THROW((void)text.check_reply(sample_get, "END\r\n"), std::runtime_error);
  EXPECT_THROW((void)text.check_reply(sample_put, "SERVER_ERROR out of memory\r\n"), std::runtime_error);
  EXPECT_THROW((void)sample_codec(Protocol::meta).check_reply(sample_get, "EN\r\n"), std::runtime_error);
  EXPECT_THROW((void)resp.check_reply(sample_get, "$-1\r\n"), std::runtime_error);
  EXPECT_THROW((void)resp.check_reply(sample_put, "-ERR\r\n"), std::runtime_error);
}

TEST(BenchItems, AValueBelongsToOneKeyAndOneWrite) {
  EXPECT_TRUE(is_item_value(sample_key, sample_value(sample_key, 8)));
  EXPECT_FALSE(is_item_value(sample_key, sample_value(sample_key + 1)));
  const std::string torn = sample_value(sample_key, 7).substr(0, 16) + sample_value(sample_key, 8).substr(16);
  EXPECT_FALSE(is_item_value(sample_key, torn));
}

TEST(BenchItems, MixedSizesSpanTheirRange) {
  std::set<std::size_t> sizes;
  for (std::uint64_t index = 0; index < 200'000; ++index) sizes.insert(ValueSizes::mixed().of(key_at(index)));
  EXPECT_EQ(*sizes.begin(), 16U);
  EXPECT_EQ(*sizes.rbegin(), 4095U);
  EXPECT_NEAR(ValueSizes::mixed().mean_item_bytes(), 16 + 765, 15);
}

}  // namespace
}  // namespace perdure::bench
