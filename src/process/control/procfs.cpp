#include "process/control/procfs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <memory>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace perdure::process {
namespace {

constexpr std::string_view blanks = " \t\n";

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

}  // namespace

std::string proc_path(pid_t process, std::string_view name) {
  return format_text("/proc/{}/{}", process, name);
}

Descriptor open_path(const std::string& path, int flags) {
  Descriptor file([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY); });
  if (!file) fail_system(errno, path, "open");
  return file;
}

std::string read_text(const std::string& path) {
  const Descriptor file = open_path(path, O_RDONLY);
  std::string text;
  std::array<char, 16 * kib> buffer;
  while (const ssize_t count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) fail_system(errno, path, "read");
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

void write_text(const std::string& path, std::string_view text) {
  if (::write(open_path(path, O_WRONLY).get(), text.data(), text.size()) < 0)
    fail_system(errno, path, "write");
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size_bytes = ::readlink(path.c_str(), target.data(), target.size());
  if (size_bytes < 0) fail_system(errno, path, "read the link");
  return {target.data(), static_cast<std::size_t>(size_bytes)};
}

std::vector<int> list_numbers(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  if (!directory) fail_system(errno, path, "list");
  std::vector<int> numbers;
  while (const dirent* const entry = ::readdir(directory.get())) {
    if (entry->d_name[0] != '.') numbers.push_back(static_cast<int>(parse_number(entry->d_name)));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

std::uint64_t parse_number(std::string_view text, int base) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string_view field_of(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.starts_with(key)) return without_leading_blanks(line.substr(key.size()));
  }
  return {};
}

std::vector<std::uint64_t> read_stat(pid_t process) {
  constexpr std::size_t field_count = 53;
  const std::string text = read_text(proc_path(process, "stat"));
  std::vector<std::uint64_t> fields(3);
  // The second is the program's name, which may hold anything.
  for (const std::string_view word : split_words(std::string_view(text).substr(text.rfind(')') + 1))) {
    fields.push_back(parse_number(word));
  }
  fields.resize(field_count);
  return fields;
}

pid_t own_id_of(const std::string& status_path) {
  const std::string status = read_text(status_path);
  const std::vector<std::string_view> ids = split_words(field_of(status, "NSpid:"));
  return static_cast<pid_t>(parse_number(ids.empty() ? field_of(status, "Pid:") : ids.back()));
}

std::vector<Mapped> read_maps(pid_t process) {
  const std::string text = read_text(proc_path(process, "maps"));
  std::vector<Mapped> maps;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_line(rest);
    const std::string_view range = take_word(line);
    const std::string_view rights = take_word(line);
    Mapped mapped;
    mapped.range = {parse_number(range, 16), parse_number(range.substr(range.find('-') + 1), 16)};
    mapped.protection = static_cast<std::uint8_t>((rights.at(0) == 'r' ? PROT_READ : 0) |
                                                  (rights.at(1) == 'w' ? PROT_WRITE : 0) |
                                                  (rights.at(2) == 'x' ? PROT_EXEC : 0));
    mapped.is_shared = rights.at(3) == 's';
    mapped.offset = parse_number(take_word(line), 16);
    take_word(line);
    mapped.inode = parse_number(take_word(line));
    mapped.name = without_leading_blanks(line);
    if (mapped.name != "[vsyscall]") maps.push_back(std::move(mapped));
  }
  return maps;
}

}  // namespace perdure::process
