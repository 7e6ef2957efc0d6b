find_path(UV_INCLUDE_DIR uv.h REQUIRED)
find_library(UV_LIBRARY uv REQUIRED)

# The rest of this folder needs no libuv, and is part of libperdure.
add_library(perdure_net STATIC loop.cpp)
target_include_directories(perdure_net SYSTEM PRIVATE ${UV_INCLUDE_DIR})
set_target_properties(perdure_net PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(perdure_net PUBLIC perdure_internal PRIVATE ${UV_LIBRARY})
