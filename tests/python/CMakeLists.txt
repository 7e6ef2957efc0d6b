if(NOT PERDURE_BUILD_PYTHON OR NOT TARGET perdure_cli)
  return()
endif()

add_custom_target(python_test DEPENDS perdure_python perdure_cli)
if(TARGET mpi_loopback)
  add_dependencies(python_test mpi_loopback)
  set(loopback PERDURE_MPI_LOOPBACK=$<TARGET_FILE:mpi_loopback>)
endif()

# One ctest test for each file. The tests start many interpreters, which kept bytecode and no pool of threads
# make several times cheaper.
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/bytecode
  PYTHONDONTWRITEBYTECODE= PERDURE_PROGRAM=$<TARGET_FILE:perdure_cli> OPENBLAS_NUM_THREADS=1 ${loopback})
file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(test_file ${test_files})
  cmake_path(GET test_file STEM name)
  add_test(NAME python.${name}
    COMMAND ${Python_EXECUTABLE} -m pytest -q -W error -p no:cacheprovider ${test_file})
  set_tests_properties(python.${name} PROPERTIES LABELS python ENVIRONMENT "${environment}")
endforeach()
