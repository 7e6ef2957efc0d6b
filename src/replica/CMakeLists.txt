find_library(RAFT_LIBRARY raft REQUIRED)
find_library(SODIUM_LIBRARY sodium REQUIRED)
set(replica_dependencies ${RAFT_LIBRARY} ${UV_LIBRARY} ${SODIUM_LIBRARY})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(perdure_replica_objects OBJECT ${sources})
target_include_directories(perdure_replica_objects SYSTEM PRIVATE
  ${RAFT_INCLUDE_DIR} ${SODIUM_INCLUDE_DIR} ${UV_INCLUDE_DIR})
target_link_libraries(perdure_replica_objects PRIVATE perdure_internal)
target_compile_options(perdure_replica_objects PRIVATE -fno-semantic-interposition)
set_target_properties(perdure_replica_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# For users. Heaps come from the shared library, so that a process has one runtime. The static one comes after
# it, and lends only private code from below the heap.
add_library(perdure_replica_shared SHARED $<TARGET_OBJECTS:perdure_replica_objects>)
target_link_libraries(perdure_replica_shared PUBLIC perdure_shared
  PRIVATE $<BUILD_INTERFACE:perdure_net> ${replica_dependencies})
target_link_options(perdure_replica_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(perdure_replica_shared PROPERTIES OUTPUT_NAME perdure-replica EXPORT_NAME replica
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_library(perdure::replica ALIAS perdure_replica_shared)

# For the project's own programs.
add_library(perdure_replica STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:perdure_replica_objects>)
target_link_libraries(perdure_replica PUBLIC perdure_net PRIVATE ${replica_dependencies})
