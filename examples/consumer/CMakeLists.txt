cmake_minimum_required(VERSION 3.25)
project(Consumer CXX)

find_package(Lamella 0.1 REQUIRED)
add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE Lamella::lamella)
