find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Both libraries are made of the same objects. fmt and xxHash are compiled in, so users link neither.
set(library_folders base medium log track heap containers stream capi)
list(TRANSFORM library_folders APPEND /*.cpp OUTPUT_VARIABLE library_patterns)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${library_patterns})
# Remote readers need sockets, but neither their server nor libuv.
file(GLOB remote_sources CONFIGURE_DEPENDS net/*.cpp stream_peers/*.cpp)
list(FILTER remote_sources EXCLUDE REGEX "/net/loop\\.cpp$")

add_library(perdure_objects OBJECT ${library_sources} ${remote_sources})
target_include_directories(perdure_objects PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(perdure_objects SYSTEM PRIVATE
  ${XXHASH_INCLUDE_DIR} $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
# remote_store.cpp is apart so that a static program links getaddrinfo only if it connects.
set_source_files_properties(base/format.cpp base/checksum_avx2.cpp capi/remote_store.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(base/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
target_compile_options(perdure_objects PRIVATE -fno-semantic-interposition)
set_target_properties(perdure_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_library(perdure_shared SHARED $<TARGET_OBJECTS:perdure_objects>)
add_library(perdure_static STATIC $<TARGET_OBJECTS:perdure_objects>)
foreach(library perdure_shared perdure_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_link_libraries(${library} PUBLIC Threads::Threads)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME perdure
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
# nodelete: threads keep a destructor of ours until they exit, which may be after a dlclose.
target_link_options(perdure_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(perdure_shared PROPERTIES
  EXPORT_NAME perdure VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(perdure_static PROPERTIES EXPORT_NAME static)
add_library(perdure::perdure ALIAS perdure_shared)
add_library(perdure::static ALIAS perdure_static)

# For the project's own programs, which may include from src/.
add_library(perdure_internal INTERFACE)
target_include_directories(perdure_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(perdure_internal INTERFACE perdure_static fmt::fmt)

file(GLOB stream_server_sources CONFIGURE_DEPENDS stream_peers/server/*.cpp)
add_library(perdure_stream_server STATIC EXCLUDE_FROM_ALL ${stream_server_sources})
target_link_libraries(perdure_stream_server PUBLIC perdure_internal)
