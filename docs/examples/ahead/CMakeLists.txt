cmake_minimum_required(VERSION 3.25)
project(rows LANGUAGES C)

find_package(arrjit 0.1 REQUIRED)

add_executable(rows rows.c)
arrjit_compile(rows kernels.arr)
