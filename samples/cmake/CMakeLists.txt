# A driver that is a shared library, and a program that uses it.
#
#   cmake -B build -DCMAKE_PREFIX_PATH=/where/utrace/is && cmake --build build
#   utrace decode "$(build/program)"
cmake_minimum_required(VERSION 3.13)
project(driver C)

set(LINKING utrace CACHE STRING "utrace, strong, static or headers")
find_package(utrace 0.2 REQUIRED COMPONENTS ${LINKING})

add_library(driver SHARED driver.c)
target_link_libraries(driver PRIVATE utrace::${LINKING})
utrace_add_schema(driver cqe.yaml)

add_executable(program main.c)
target_link_libraries(program PRIVATE driver)
