find_program(GO_PROGRAM go REQUIRED)
file(GLOB go_sources CONFIGURE_DEPENDS *.go go.mod go.sum)

# A recent Go first compiles its standard library. These settings make that cheaper, and let vet reuse it.
set(go ${CMAKE_COMMAND} -E env CGO_ENABLED=0 GOGC=400 GOWORK=off ${GO_PROGRAM})
set(go_flags -mod=readonly "-gcflags=all=-N -l -dwarf=false")

add_custom_command(OUTPUT ${check_history}
  COMMAND ${go} build ${go_flags} -buildvcs=false -o ${check_history} .
  DEPENDS ${go_sources} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(check_history DEPENDS ${check_history})

add_custom_target(vet_check_history
  COMMAND ${go} vet ${go_flags} . WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
