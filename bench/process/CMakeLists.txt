# The programs know nothing of Perdure, and need no library but C's.
foreach(name pages stacks)
  add_executable(perdure_bench_${name} programs/${name}.cpp)
  target_include_directories(perdure_bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  # Each call in the source makes a frame.
  target_compile_options(perdure_bench_${name} PRIVATE -O2 -fno-optimize-sibling-calls)
  set_target_properties(perdure_bench_${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(perdure_bench_process STATIC ${sources})
target_link_libraries(perdure_bench_process
  PRIVATE perdure_bench_harness perdure_internal nlohmann_json::nlohmann_json)
# It only plans and reports.
target_compile_options(perdure_bench_process PRIVATE -O1)
target_compile_definitions(perdure_bench_process PUBLIC PERDURE_HAS_PROCESS PRIVATE
  PERDURE_COMMAND="$<TARGET_FILE:perdure_cli>"
  PERDURE_PAGES_PROGRAM="$<TARGET_FILE:perdure_bench_pages>"
  PERDURE_STACKS_PROGRAM="$<TARGET_FILE:perdure_bench_stacks>")
add_dependencies(perdure_bench perdure_cli perdure_bench_pages perdure_bench_stacks)
target_link_libraries(perdure_bench PRIVATE perdure_bench_process)
