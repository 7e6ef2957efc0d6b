# A user's project in one LANGUAGE, which builds one SOURCE file against an installed Perdure.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES ${LANGUAGE})

find_package(perdure 0.1 REQUIRED)

add_library(code OBJECT ${SOURCE})
target_link_libraries(code PRIVATE perdure::perdure)

add_executable(with_shared $<TARGET_OBJECTS:code>)
target_link_libraries(with_shared PRIVATE perdure::perdure)

add_executable(with_static $<TARGET_OBJECTS:code>)
target_link_libraries(with_static PRIVATE perdure::static)
