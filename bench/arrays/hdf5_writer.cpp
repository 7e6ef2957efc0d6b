#include <hdf5.h>

#include <stdexcept>
#include <vector>

#include "arrays/writers.hpp"

namespace perdure::bench {
namespace {

template <class Result>
Result hdf5_result(Result result) {
  if (result < 0) throw std::runtime_error("HDF5 has failed");
  return result;
}

/// A file with one contiguous dataset for each array, which stay open.
class Hdf5File {
 public:
  Hdf5File(const ArraySet& arrays, const std::filesystem::path& path) : arrays_(arrays), path_(path) {
    const hid_t access = hdf5_result(H5Pcreate(H5P_FILE_ACCESS));
    hdf5_result(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    hdf5_result(H5Pset_fclose_degree(access, H5F_CLOSE_STRONG));
    // Whole datasets gain nothing from this buffer, and would be read into it first.
    hdf5_result(H5Pset_sieve_buf_size(access, 0));
    file_ = hdf5_result(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
  }
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File() { H5Fclose(file_); }

  void write(Files files) {
    const hsize_t length = arrays_.array_bytes() / sizeof(double);
    const hid_t space = hdf5_result(H5Screate_simple(1, &length, nullptr));
    for (std::size_t array = 0; array < arrays_.count; ++array) {
      if (array == datasets_.size()) {
        datasets_.push_back(hdf5_result(H5Dcreate2(file_, ArraySet::name_of(array).c_str(), H5T_NATIVE_DOUBLE,
                                                   space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
      }
      hdf5_result(H5Dwrite(datasets_[array], H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                           arrays_.at(array).data()));
      if (files == Files::created) H5Dclose(datasets_[array]);
    }
    H5Sclose(space);
    hdf5_result(H5Fflush(file_, H5F_SCOPE_LOCAL));
    sync_path(path_);
  }

 private:
  ArraySet arrays_;
  std::filesystem::path path_;
  hid_t file_;
  std::vector<hid_t> datasets_;
};

/// A link names the newest whole file. Old files are not removed, which would take time.
class Hdf5Writer final : public SnapshotWriter {
 public:
  Hdf5Writer(const ArraySet& arrays, Directory directory, Files files)
      : arrays_(arrays), directory_(directory), files_(files) {}

  void snapshot() override {
    const std::size_t number = files_ == Files::reused ? taken_ % rotated_copies : taken_;
    const std::string name = std::to_string(number) + ".h5";
    ++taken_;
    if (files_ == Files::created) {
      Hdf5File(arrays_, directory_ / name).write(files_);
    } else {
      if (number == open_.size()) open_.push_back(std::make_unique<Hdf5File>(arrays_, directory_ / name));
      open_[number]->write(files_);
    }
    std::filesystem::create_symlink(name, directory_ / "next");
    std::filesystem::rename(directory_ / "next", directory_ / "latest");
    sync_path(directory_);
  }

 private:
  ArraySet arrays_;
  std::filesystem::path directory_;
  Files files_;
  std::vector<std::unique_ptr<Hdf5File>> open_;
  std::size_t taken_ = 0;
};

}  // namespace

Writer make_hdf5_writer(const ArraySet& arrays, Directory directory, Files files) {
  return std::make_unique<Hdf5Writer>(arrays, directory, files);
}

}  // namespace perdure::bench
