# The fuzzer and the tests against memcached use this too.
add_library(perdure_protocol_support STATIC
  support/conversation.cpp support/memory_store.cpp support/packets.cpp support/random_requests.cpp)
target_include_directories(perdure_protocol_support PUBLIC ..)
target_link_libraries(perdure_protocol_support PUBLIC perdure_server_protocol)
target_compile_options(perdure_protocol_support PRIVATE -O1)

perdure_add_tests(protocol)
target_link_libraries(protocol_test PRIVATE perdure_protocol_support)
