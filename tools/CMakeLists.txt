add_executable(option_reference option_reference.cc)
target_link_libraries(option_reference PRIVATE Lamella::lamella fmt::fmt)
