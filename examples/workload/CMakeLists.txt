cmake_minimum_required(VERSION 3.21)
project(ring CXX)

find_package(mpirepro REQUIRED)
add_executable(ring ring.cpp)
target_link_libraries(ring PRIVATE mpirepro::workloads)
