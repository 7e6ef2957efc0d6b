# Installs the headers, the libraries, the command, a CMake package and pkg-config files. None of them
# records the prefix, so an installed tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A C compiler does not link the C++ runtime, which the static library needs.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_DUPLICATES cxx_runtime)
foreach(library ${cxx_runtime})
  set_property(TARGET perdure_static APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "$<INSTALL_INTERFACE:$<$<NOT:$<LINK_LANGUAGE:CXX>>:${library}>>")
endforeach()

install(TARGETS perdure_shared perdure_static EXPORT perdure INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/perdure TYPE INCLUDE PATTERN replica* EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
if(PERDURE_BUILD_TOOLS)
  install(TARGETS perdure_cli)
endif()

if(PERDURE_BUILD_TOOLS AND PERDURE_BUILD_SERVER)
  # systemd looks in /usr/lib and /usr/local/lib, whatever the library folder is.
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/perdure-serve.service DESTINATION lib/systemd/system)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perdure)
install(EXPORT perdure NAMESPACE perdure:: FILE perdure-targets.cmake DESTINATION ${package_dir})
# Before 1.0, a minor release may change the API.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/perdure-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/perdure-config.cmake ${PROJECT_BINARY_DIR}/perdure-config-version.cmake
  DESTINATION ${package_dir})

set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${pc_dir} OUTPUT_VARIABLE pc_prefix)
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
list(TRANSFORM cxx_runtime PREPEND -l OUTPUT_VARIABLE pc_runtime)
list(JOIN pc_runtime " " pc_runtime)
configure_file(${CMAKE_CURRENT_LIST_DIR}/perdure.pc.in ${PROJECT_BINARY_DIR}/perdure.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perdure.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PERDURE_BUILD_REPLICA)
  install(TARGETS perdure_replica_shared EXPORT perdure)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/perdure/replica DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/perdure)
  install(FILES ${PROJECT_SOURCE_DIR}/include/perdure/replica.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/perdure)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/perdure-replica.pc.in ${PROJECT_BINARY_DIR}/perdure-replica.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/perdure-replica.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
