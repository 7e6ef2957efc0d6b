# Only the public API and the standard library, so that a first build is quick.
add_library(perdure_demo_bank STATIC bank.cpp)
target_include_directories(perdure_demo_bank PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(perdure_demo_bank PUBLIC perdure::static)

add_executable(perdure_demo main.cpp writers.cpp)
target_link_libraries(perdure_demo PRIVATE perdure_demo_bank)
