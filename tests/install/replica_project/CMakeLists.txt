# A user's project that replicates a heap with an installed Perdure.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(perdure 0.1 REQUIRED COMPONENTS replica)

add_executable(one_member one_member.cpp)
target_link_libraries(one_member PRIVATE perdure::perdure perdure::replica)
