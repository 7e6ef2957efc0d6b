#pragma once

#include <filesystem>
#include <string>

#include "support/temp_dir.hpp"

namespace perdure::sample {

/// One of the archive's heaps or stores, where a test may change it.
struct SampleCopy {
  explicit SampleCopy(const std::string& name) : path(folder / name) {
    std::filesystem::copy(std::filesystem::path(SAMPLE_DIR) / name, path,
                          std::filesystem::copy_options::recursive);
  }

  testing::TempDir folder;
  std::filesystem::path path;
};

}  // namespace perdure::sample
