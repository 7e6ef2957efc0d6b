file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(perdure_process STATIC ${sources})
target_link_libraries(perdure_process PUBLIC perdure_internal)
