# The memcached server. Only its outermost parts, in this folder itself and in replicated, need libuv.
foreach(part protocol cache)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part}/*.cpp)
  add_library(perdure_server_${part} STATIC ${sources})
  target_link_libraries(perdure_server_${part} PUBLIC perdure_internal)
endforeach()
target_compile_definitions(perdure_server_protocol PRIVATE PERDURE_VERSION="${PROJECT_VERSION}")

if(PERDURE_BUILD_SERVER)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(perdure_server STATIC ${sources})
  target_link_libraries(perdure_server PUBLIC perdure_net perdure_server_cache perdure_server_protocol)
endif()

if(PERDURE_BUILD_REPLICA)
  file(GLOB sources CONFIGURE_DEPENDS replicated/*.cpp)
  add_library(perdure_server_replicated STATIC ${sources})
  target_link_libraries(perdure_server_replicated PUBLIC perdure_server perdure_replica)
endif()
