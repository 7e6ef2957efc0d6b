# The twins differ only in how they make a transfer.
add_library(bank_main OBJECT bank.cpp)
target_link_libraries(bank_main PUBLIC perdure::perdure)
foreach(twin buggy fixed undeclared declared)
  add_executable(bank_${twin} transfer_${twin}.cpp)
  target_link_libraries(bank_${twin} PRIVATE bank_main)
endforeach()
