#include "replica/options.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <thread>

#include "base/descriptor.hpp"
#include "base/options.hpp"
#include "replica/wire/addresses.hpp"
#include "replica/wire/frames.hpp"

namespace perdure::replica {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t least_secret_bytes = 16;
constexpr std::size_t max_secret_bytes = 1024;
constexpr unsigned max_workers = 64;
constexpr unsigned max_default_workers = 8;
constexpr milliseconds one_year = std::chrono::hours(24 * 365);

void require(bool holds, std::string_view rule) {
  if (!holds) fail(ErrorCode::invalid_argument, "bad option: {}", rule);
}

milliseconds as_time(const Setting& setting) {
  return std::chrono::ceil<milliseconds>(setting.as_duration("a time such as 500ms"));
}

std::string as_secret(const Setting& setting) {
  return read_secret(std::string(setting.as_text("a file's path")));
}

bool has_secret_length(std::string_view secret) {
  return secret.size() >= least_secret_bytes && secret.size() <= max_secret_bytes;
}

void check_secret(std::string_view secret) {
  require(secret.empty() || has_secret_length(secret), "a secret has 16 to 1,024 bytes");
}

void check_list(std::vector<std::string>& addresses) {
  if (addresses.empty() || addresses.size() > max_members) {
    fail(ErrorCode::invalid_argument, "a list of members has 1 to {} addresses, not {}", max_members,
         addresses.size());
  }
  for (std::string& address : addresses) address = checked_address(address);
  for (const std::string& address : addresses) {
    if (std::ranges::count(addresses, address) > 1) {
      fail(ErrorCode::invalid_argument, "the list of members names {} twice", address);
    }
  }
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace

std::vector<std::string> parse_addresses(std::string_view list) {
  std::vector<std::string> addresses;
  while (!list.empty()) {
    const std::size_t length = std::min(list.find(','), list.size());
    const std::string_view address = without_blanks(list.substr(0, length));
    if (!address.empty()) addresses.emplace_back(address);
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  check_list(addresses);
  return addresses;
}

std::string read_secret(const std::string& path) {
  const Descriptor file([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); });
  if (!file) fail_system(errno, path, "open the secret");
  std::string text(2 * max_secret_bytes, '\0');
  std::size_t filled_bytes = 0;
  while (const ssize_t count = ::read(file.get(), text.data() + filled_bytes, text.size() - filled_bytes)) {
    if (count < 0 && errno != EINTR) fail_system(errno, path, "read the secret");
    filled_bytes += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string_view secret(text.data(), filled_bytes);
  if (secret.starts_with(byte_order_mark)) secret.remove_prefix(byte_order_mark.size());
  secret = without_blanks(secret);
  if (!has_secret_length(secret) || filled_bytes == text.size()) {
    fail(ErrorCode::invalid_argument,
         "{}: a secret has 16 to 1,024 bytes. Make one with: head -c 32 /dev/urandom | base64", path);
  }
  return std::string(secret);
}

std::string checked_service_name(std::string_view name) {
  if (name.empty() || name.size() > max_service_name_bytes || printable(name) != name) {
    fail(ErrorCode::invalid_argument, "a service's name has 1 to {} bytes, and no control character",
         max_service_name_bytes);
  }
  return std::string(name);
}

void ClientOptions::set(std::string_view text) {
  constexpr std::array<std::string_view, 3> keys = {"reads", "secret_file", "timeout"};
  constexpr std::array<std::string_view, 2> read_modes = {"linearizable", "stale"};
  for (const Setting& setting : split_settings(text)) {
    if (setting.key() == "reads") {
      setting.choose(reads, read_modes);
    } else if (setting.key() == "secret_file") {
      secret = as_secret(setting);
    } else if (setting.key() == "timeout") {
      timeout = as_time(setting);
    } else {
      setting.refuse_key(keys);
    }
  }
}

void MemberOptions::set(std::string_view text) {
  constexpr std::array<std::string_view, 7> keys = {"debug",       "election_timeout", "listen", "log_size",
                                                    "secret_file", "session_lifetime", "workers"};
  for (const Setting& setting : split_settings(text)) {
    if (setting.key() == "debug") {
      debug = setting.as_switch();
    } else if (setting.key() == "election_timeout") {
      election_timeout = as_time(setting);
    } else if (setting.key() == "listen") {
      listen = setting.as_text("HOST:PORT");
    } else if (setting.key() == "log_size") {
      log_bytes = setting.as_size();
    } else if (setting.key() == "secret_file") {
      secret = as_secret(setting);
    } else if (setting.key() == "session_lifetime") {
      session_lifetime = as_time(setting);
    } else if (setting.key() == "workers") {
      workers = static_cast<unsigned>(std::min<std::uint64_t>(setting.as_whole_number("a number"), UINT_MAX));
    } else {
      apply(heap, setting, keys);
    }
  }
}

ClientOptions checked(ClientOptions options) {
  check_list(options.members);
  check_secret(options.secret);
  require(options.timeout.count() > 0 && options.timeout <= one_year, "timeout must be from 1ms to a year");
  return options;
}

MemberOptions checked(MemberOptions options) {
  options.address = checked_address(options.address);
  options.listen = options.listen.empty() ? options.address : checked_address(options.listen);
  check_list(options.peers);
  check_secret(options.secret);
  require(options.election_timeout >= milliseconds(20) && options.election_timeout <= std::chrono::minutes(1),
          "election_timeout must be from 20ms to 60s");
  require(options.workers <= max_workers, "workers must be from 0 to 64");
  require(options.log_bytes >= 16 * kib && options.log_bytes <= gib, "log_size must be from 16KiB to 1GiB");
  require(options.session_lifetime >= milliseconds(100) && options.session_lifetime <= one_year,
          "session_lifetime must be from 100ms to a year");
  validate(options.heap);
  require(options.heap.engine.value_or(Options::Engine::checkpoint) == Options::Engine::checkpoint &&
              options.heap.durability == Options::Durability::full && !options.heap.readonly,
          "a member's heap has engine=checkpoint and durability=full, and is not readonly");
  options.heap.engine = Options::Engine::checkpoint;
  options.heap.member = true;
  if (options.workers == 0)
    options.workers = std::clamp(std::thread::hardware_concurrency(), 1U, max_default_workers);
  if (!options.on_log) options.on_log = [](std::string_view /*line*/) {};
  if (!options.on_stop) options.on_stop = [] {};
  return options;
}

}  // namespace perdure::replica
