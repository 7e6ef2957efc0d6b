# Names the packages that the library lacks, for those who build without the Makefile, as pip does.

find_package(fmt QUIET)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT fmt_FOUND)
  list(APPEND missing_headers fmt)
endif()
if(NOT XXHASH_INCLUDE_DIR)
  list(APPEND missing_headers xxHash)
endif()
if(missing_headers)
  list(JOIN missing_headers " and " missing_headers)
  message(FATAL_ERROR "Perdure needs the headers of ${missing_headers}. Install them, and try again:\n"
    "  Debian, Ubuntu: apt-get install libfmt-dev libxxhash-dev\n"
    "  Fedora, RHEL:   dnf install fmt-devel xxhash-devel\n"
    "  conda:          conda install fmt xxhash\n"
    "If they are under another prefix, set CMAKE_PREFIX_PATH to it.")
endif()
