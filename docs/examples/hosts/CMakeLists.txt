cmake_minimum_required(VERSION 3.25)
project(softmax LANGUAGES CXX)

find_package(arrjit 0.1 REQUIRED)

add_executable(softmax softmax.cpp)
target_compile_features(softmax PRIVATE cxx_std_20)
target_link_libraries(softmax PRIVATE arrjit::arrjit)

add_executable(pixels pixels.cpp)
target_compile_features(pixels PRIVATE cxx_std_20)
target_link_libraries(pixels PRIVATE arrjit::arrjit)
