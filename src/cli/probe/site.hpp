#pragma once

#include <perdure/options.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/mapping.hpp"
#include "medium/posix_file.hpp"

namespace perdure::cli::probe {

/// A directory, and what lies under it.
struct Site {
  std::string path;
  std::string file_system;
  bool is_dax = false;
  bool is_network = false;
  std::optional<Options::Domain> domain;

  [[nodiscard]] bool is_volatile() const { return file_system == "tmpfs" || file_system == "ramfs"; }
};

/// Throws unless `path` is a directory.
Site inspect_site(const std::string& path);

/// A file that has no name, so nothing is left of it however the program ends.
std::unique_ptr<PosixFile> make_nameless_file(const Site& site);

/// Zeroed memory to measure on, with its pages in place: the site's if that is DAX, and otherwise DRAM.
class TestMemory {
 public:
  TestMemory(const Site& site, std::uint64_t size_bytes);
  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  std::unique_ptr<Window> window_;
  Mapping dram_;
  MutableBytes bytes_;
};

}  // namespace perdure::cli::probe
