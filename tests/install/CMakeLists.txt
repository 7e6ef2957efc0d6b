# A sanitized library links only with the sanitizer's flags, and is not what anyone installs.
if(PERDURE_SANITIZE OR NOT PERDURE_BUILD_TOOLS)
  return()
endif()

perdure_add_tests(install)
add_dependencies(install_test perdure_shared perdure_cli)
target_compile_definitions(install_test PRIVATE
  CMAKE="${CMAKE_COMMAND}" GENERATOR="${CMAKE_GENERATOR}"
  C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  LIB_DIR="${CMAKE_INSTALL_LIBDIR}")
if(PERDURE_BUILD_REPLICA)
  add_dependencies(install_test perdure_replica_shared)
  # The test builds it against the installed tree. This target is for lint.
  add_library(one_member OBJECT EXCLUDE_FROM_ALL replica_project/one_member.cpp)
  target_link_libraries(one_member PRIVATE perdure::replica)
  target_compile_definitions(install_test PRIVATE PERDURE_HAS_REPLICA NM="${CMAKE_NM}")
endif()
if(PERDURE_BUILD_COMPILER)
  add_dependencies(install_test perdure_passes perdure_lint)
  target_compile_definitions(install_test PRIVATE PERDURE_HAS_COMPILER)
endif()
