perdure_add_tests(heap)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set_source_files_properties(child.cpp PROPERTIES COMPILE_DEFINITIONS PERDURE_UNDER_QEMU)
endif()
