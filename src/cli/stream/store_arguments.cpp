#include "cli/stream/store_arguments.hpp"

#include <charconv>

#include "base/error.hpp"
#include "stream_peers/messages.hpp"
#include "stream_peers/remote_reader.hpp"

namespace perdure::cli {
namespace {

template <class Number>
Number whole_number(const std::string& text, std::string_view option, std::string_view expected) {
  Number number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < 0) {
    fail(ErrorCode::invalid_argument, "{} takes {}, not '{}'", option, expected, text);
  }
  return number;
}

}  // namespace

void StoreArguments::declare(Arguments& arguments, Reach reach) {
  reach_ = reach;
  arguments
      .positional(
          "STORE",
          [this](const std::string& text) {
            path_ = text;
            if (reach_ == Reach::local_or_remote || !is_remote()) return;
            fail(ErrorCode::invalid_argument, "this command needs the store's directory, and not a server");
          },
          reach == Reach::local ? "The store's directory" : "The store's directory, or tcp://HOST:PORT")
      .required = true;
  arguments.option("--options", "LIST", options_, "The store's options, such as lock_wait=10s");
}

bool StoreArguments::is_remote() const { return path_.starts_with(stream_peers::address_scheme); }

std::vector<int> StoreArguments::ranks() const {
  const auto list = [&] {
    return is_remote() ? stream_peers::remote_ranks(path_, options()) : Store::ranks(path_);
  };
  if (std::vector<int> found = list(); !found.empty()) return found;
  // This waits for the store to appear, or says that there is none.
  std::ignore = open_reader(0);
  return list();
}

Store StoreArguments::open_reader(int rank) const {
  StoreOptions reading = options();
  reading.shared.readonly = true;
  return is_remote() ? Store::connect(path_, rank, reading) : Store::open(path_, rank, reading);
}

void declare_rank(Arguments& arguments, std::optional<int>& into, std::string_view help) {
  arguments.option(
      "--rank", "R",
      [&into](const std::string& text) {
        into = whole_number<int>(text, "--rank", "a whole number from 0 up");
      },
      help);
}

void VersionArgument::declare(Arguments& arguments, std::string_view help) {
  arguments.option(
      "--version", "V",
      [this](const std::string& text) {
        is_given_ = true;
        if (text != "latest")
          number_ = whole_number<std::int64_t>(text, "--version", "a whole number, or latest");
      },
      help);
}

}  // namespace perdure::cli
