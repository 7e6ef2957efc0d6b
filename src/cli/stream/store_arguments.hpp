#pragma once

#include <perdure/store.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/arguments.hpp"

namespace perdure::cli {

/// `STORE` and `--options`.
class StoreArguments {
 public:
  enum class Reach { local, local_or_remote };

  void declare(Arguments& arguments, Reach reach);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] StoreOptions options() const { return StoreOptions::parse(options_); }

  /// Throws if there is none.
  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] Store open_reader(int rank) const;

 private:
  [[nodiscard]] bool is_remote() const;

  Reach reach_ = Reach::local;
  std::string path_;
  std::string options_;
};

/// `--rank R`.
void declare_rank(Arguments& arguments, std::optional<int>& into, std::string_view help);

/// `--version V`, where V may be `latest`.
class VersionArgument {
 public:
  void declare(Arguments& arguments, std::string_view help);

  [[nodiscard]] bool is_given() const { return is_given_; }
  /// Nothing for the latest.
  [[nodiscard]] std::optional<std::int64_t> number() const { return number_; }

 private:
  bool is_given_ = false;
  std::optional<std::int64_t> number_;
};

/// Whether an open store has said that it lacks a version or an array.
inline bool is_absence(const Error& error) {
  return error.code() == ErrorCode::not_found || error.code() == ErrorCode::collected;
}

}  // namespace perdure::cli
