if(PERDURE_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT PERDURE_BUILD_TOOLS)
  return()
endif()

if(NOT TARGET heat OR NOT MPIEXEC_EXECUTABLE)
  add_test(NAME Mpi.IsInstalled
    COMMAND sh -c "echo 'These tests need Open MPI: run scripts/packages.sh test, and configure again.'; exit 1")
  set_tests_properties(Mpi.IsInstalled PROPERTIES LABELS mpi)
  return()
endif()

add_executable(mpi_scenarios programs/scenarios.c)
target_link_libraries(mpi_scenarios PRIVATE perdure::perdure MPI::MPI_C)
target_compile_definitions(mpi_scenarios PRIVATE _GNU_SOURCE)
add_library(mpi_loopback MODULE programs/loopback.c)

perdure_add_tests(mpi)
# One test installs the project.
add_dependencies(mpi_test heat mpi_scenarios mpi_loopback perdure_cli)
if(PERDURE_BUILD_COMPILER)
  add_dependencies(mpi_test perdure_passes perdure_lint)
endif()
target_compile_definitions(mpi_test PRIVATE
  HEAT="$<TARGET_FILE:heat>" SCENARIOS="$<TARGET_FILE:mpi_scenarios>" LOOPBACK="$<TARGET_FILE:mpi_loopback>"
  MPIRUN="${MPIEXEC_EXECUTABLE}" MPICC="${MPI_C_COMPILER}" CMAKE="${CMAKE_COMMAND}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}" LIB_DIR="${CMAKE_INSTALL_LIBDIR}")
