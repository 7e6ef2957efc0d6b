# Turns what the sim medium recorded into crash states, and tries programs on them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(perdure_crashtest STATIC ${sources})
target_link_libraries(perdure_crashtest PUBLIC perdure_internal)
