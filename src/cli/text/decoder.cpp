#include "cli/text/decoder.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace perdure::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_bytes = 64 * kib;
constexpr std::size_t longest_mark_bytes = 4;

struct Encoding {
  std::string_view mark;
  const char* name;
};

// UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
constexpr std::array<Encoding, 4> encodings = {{{"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                {"\xff\xfe"sv, "UTF-16LE"},
                                                {"\xfe\xff"sv, "UTF-16BE"}}};

std::string_view as_text(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace

Decoder::Decoder(ByteSource source) : source_(source), raw_(piece_bytes) {
  while (unread_.size() < longest_mark_bytes && read_more()) {
  }
  const auto found = std::ranges::find_if(
      encodings, [&](const Encoding& encoding) { return as_text(unread_).starts_with(encoding.mark); });
  if (found == encodings.end()) return;

  encoding_ = found->name;
  iconv_t converter = ::iconv_open("UTF-8", encoding_);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    fail(ErrorCode::unsupported, "this system cannot convert {}. Save the input as UTF-8", encoding_);
  }
  converter_.reset(converter);
  converted_.resize(piece_bytes);
}

std::string_view Decoder::next() {
  if (converter_) return convert();
  if (unread_.empty()) read_more();
  return as_text(std::exchange(unread_, {}));
}

bool Decoder::read_more() {
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(raw_.data(), unread_.data(), kept);
  const std::size_t count = source_(std::span(raw_).subspan(kept));
  unread_ = std::span(raw_).first(kept + count);
  return count > 0;
}

std::string_view Decoder::convert() {
  do {
    if (unread_.empty()) continue;
    char* in = unread_.data();
    std::size_t in_left = unread_.size();
    char* out = converted_.data();
    std::size_t out_left = converted_.size();
    ::iconv(converter_.get(), &in, &in_left, &out, &out_left);
    unread_ = unread_.last(in_left);
    if (out != converted_.data()) return {converted_.data(), out};
    // Otherwise the rest of a character is still to be read.
    if (errno == EILSEQ) throw BadText(format_text("it is not valid {}", encoding_));
  } while (read_more());
  if (!unread_.empty()) throw BadText(format_text("it ends in the middle of a {} character", encoding_));
  return {};
}

}  // namespace perdure::cli
