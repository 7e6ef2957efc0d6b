#pragma once

#include <iconv.h>
#include <perdure/detail/function_ref.hpp>

#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <vector>

namespace perdure::cli {

/// A fault in the text itself. The catcher knows the line.
struct BadText : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Fills as much of a buffer as it can at once, and returns how much: 0 only at the end, and from then on.
using ByteSource = detail::FunctionRef<std::size_t(std::span<char>)>;

/// Turns UTF-16 or UTF-32 that starts with a byte order mark into UTF-8, mark and all. Any other bytes pass
/// unchanged.
class Decoder {
 public:
  /// `source` must outlive this.
  explicit Decoder(ByteSource source);

  /// The next piece, which lasts until the next call. Empty at the end. Throws `BadText` only once all that
  /// comes before the fault has been handed out.
  std::string_view next();

 private:
  struct CloseConverter {
    void operator()(iconv_t converter) const { ::iconv_close(converter); }
  };

  /// Adds to `unread_`. Returns false at the end.
  bool read_more();
  std::string_view convert();

  ByteSource source_;
  std::vector<char> raw_;
  std::span<char> unread_;
  std::vector<char> converted_;
  const char* encoding_ = nullptr;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseConverter> converter_;
};

}  // namespace perdure::cli
