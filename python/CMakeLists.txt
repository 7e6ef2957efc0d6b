if(PERDURE_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
  message(FATAL_ERROR "PERDURE_BUILD_PYTHON makes a module for this machine's Python, which has no sanitizers.")
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module GLOBAL)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Perdure's Python package needs Python 3.11 or later, and its headers: "
    "python3-dev on Debian and Ubuntu, python3-devel on Fedora and RHEL.")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "${Python_EXECUTABLE} has no nanobind. Run scripts/python-env.sh FOLDER, and set "
    "Python_EXECUTABLE to FOLDER/bin/python.")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(perdure_python NB_SUPPRESS_WARNINGS NB_DOMAIN perdure ${sources})
target_link_libraries(perdure_python PRIVATE perdure_internal)
target_compile_definitions(perdure_python PRIVATE PERDURE_VERSION="${PROJECT_VERSION}")
# The process may hold libperdure.so too, and the two must not mix.
target_link_options(perdure_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS perdure_python LIBRARY DESTINATION perdure COMPONENT python EXCLUDE_FROM_ALL)

# nanobind's own code is not ours to warn of, or to lint.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF DISABLE_PRECOMPILE_HEADERS ON)
if(PERDURE_BUILD_TESTS)
  target_compile_options(nanobind-static PRIVATE ${perdure_cheap_options})
  target_compile_options(perdure_python PRIVATE ${perdure_cheap_options})
endif()

# With these links, PYTHONPATH=build/python gives the package as it is in the source tree.
set(package ${CMAKE_CURRENT_BINARY_DIR}/perdure)
set_target_properties(perdure_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/perdure perdure/*.py* perdure/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/perdure/${module} ${package}/${module} SYMBOLIC)
endforeach()
