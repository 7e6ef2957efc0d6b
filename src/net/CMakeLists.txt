find_path(UV_INCLUDE_DIR uv.h REQUIRED)
find_library(UV_LIBRARY uv REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(perdure_net STATIC ${sources})
target_include_directories(perdure_net SYSTEM PRIVATE ${UV_INCLUDE_DIR})
target_link_libraries(perdure_net PUBLIC perdure_internal PRIVATE ${UV_LIBRARY})
