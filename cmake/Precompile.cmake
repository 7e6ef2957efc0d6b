# Precompiled headers. They hold only other projects' headers, so a change to ours never rebuilds one.

set(perdure_standard_headers
  <algorithm> <array> <atomic> <chrono> <condition_variable> <filesystem> <functional> <map> <memory> <mutex>
  <optional> <span> <string> <thread> <vector>)

# Lint builds this target and nothing else.
add_custom_target(perdure_precompiled)

# Makes the target `name`, which only precompiles the headers that follow it, for others to REUSE_FROM.
function(perdure_add_precompiled name)
  set(source ${PROJECT_BINARY_DIR}/precompiled/empty.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_precompile_headers(${name} PRIVATE ${ARGN})
  add_dependencies(perdure_precompiled ${name})
endfunction()

# Gives `target` the standard headers, unless it has its own. A precompiled header serves only the flags that
# it was made with, so there is one for each set of them.
function(perdure_reuse_standard_headers target)
  get_target_property(type ${target} TYPE)
  get_target_property(sources ${target} SOURCES)
  get_target_property(directory ${target} SOURCE_DIR)
  get_property(own TARGET ${target} PROPERTY PRECOMPILE_HEADERS)
  get_property(reused TARGET ${target} PROPERTY PRECOMPILE_HEADERS_REUSE_FROM)
  get_property(disabled TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS)
  if(own OR reused OR disabled OR NOT sources MATCHES "\\.cpp(;|$)" OR NOT type MATCHES "^(EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY)$")
    return()
  endif()

  set(flag_properties COMPILE_OPTIONS POSITION_INDEPENDENT_CODE CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN)
  foreach(property ${flag_properties})
    get_property(${property} TARGET ${target} PROPERTY ${property})
    list(FILTER ${property} EXCLUDE REGEX "-Wno-")
    list(APPEND flags "${${property}}")
  endforeach()
  string(MD5 digest "${flags}")
  string(SUBSTRING ${digest} 0 8 digest)
  set(shared perdure_precompiled_${digest})
  if(NOT TARGET ${shared})
    perdure_add_precompiled(${shared} ${perdure_standard_headers})
    foreach(property ${flag_properties})
      set_property(TARGET ${shared} PROPERTY ${property} ${${property}})
    endforeach()
  endif()
  target_precompile_headers(${target} REUSE_FROM ${shared})

  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
    get_property(options SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(options OR source MATCHES "\\.c$")
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()
