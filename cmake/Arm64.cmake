# A toolchain file: builds for arm64 with Debian's cross compiler, and runs the tests under qemu-user.
# scripts/arm64-libraries.sh fills the folder that CMAKE_FIND_ROOT_PATH should name.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(PERDURE_QEMU_CPU cortex-a72 CACHE STRING "The processor that qemu-user emulates")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu ${PERDURE_QEMU_CPU} -L /usr/aarch64-linux-gnu)
