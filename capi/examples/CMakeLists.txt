# The examples, built against an installed copy of the library.
cmake_minimum_required(VERSION 3.20)
project(tosa_oracle_examples LANGUAGES C CXX)

find_package(tosa_oracle 0.2 REQUIRED)

add_executable(run run.c)
target_link_libraries(run PRIVATE tosa_oracle::shared)

add_executable(run_static run.c)
target_link_libraries(run_static PRIVATE tosa_oracle::static)

add_executable(kernel_test kernel_test.cpp)
target_compile_features(kernel_test PRIVATE cxx_std_17)
target_link_libraries(kernel_test PRIVATE tosa_oracle::shared)
