# Only the public API and the standard library, so that a first build is quick.
add_library(perdure_demo_bank STATIC bank.cpp)
target_include_directories(perdure_demo_bank PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(perdure_demo_bank PUBLIC perdure::static)

add_executable(perdure_demo main.cpp writers.cpp)
target_link_libraries(perdure_demo PRIVATE perdure_demo_bank)

if(PERDURE_BUILD_REPLICA)
  add_executable(perdure_demo_cluster cluster/main.cpp cluster/members.cpp cluster/traffic.cpp)
  target_include_directories(perdure_demo_cluster PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(perdure_demo_cluster PRIVATE perdure_replica)
  # It spends its time in the library, or waiting.
  target_compile_options(perdure_demo_cluster PRIVATE ${perdure_cheap_options})
  add_dependencies(perdure_demo_cluster perdure_cli)
endif()
