# The `arrjit` package, laid out in <build>/python.
#
# This folder is also a project of its own, which needs no LLVM:
#   cmake -S lib/Python -B build -DARRJIT_LIBRARY=/path/to/libarrjit.so

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
  project(arrjit-python LANGUAGES CXX)
  set(ARRJIT_LIBRARY "" CACHE FILEPATH "A libarrjit.so that is already built")
  if(NOT EXISTS "${ARRJIT_LIBRARY}")
    message(FATAL_ERROR "Set ARRJIT_LIBRARY to the path of libarrjit.so.")
  endif()
  add_library(arrjit SHARED IMPORTED)
  file(REAL_PATH ${ARRJIT_LIBRARY} library)
  set_target_properties(arrjit PROPERTIES IMPORTED_LOCATION ${library})
  set(required REQUIRED)
elseif(SKBUILD)
  set(required REQUIRED)
endif()

if(NOT Python_EXECUTABLE AND EXISTS ${root}/.venv/bin/python)
  set(Python_EXECUTABLE ${root}/.venv/bin/python)
endif()
find_package(Python 3.11 ${required}
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3.1 CONFIG QUIET ${required} NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "Not building the Python package, which needs Python 3.11 "
    "with NumPy and nanobind 3.1")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/arrjit)
# STABLE_ABI takes effect in a wheel, from Python 3.12 on.
nanobind_add_module(arrjit-python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN arrjit
  Actions.cpp Arrays.cpp Call.cpp Core.cpp DLPack.cpp DTypes.cpp Devices.cpp
  Functions.cpp Host.cpp Introspection.cpp Profiles.cpp)
target_compile_features(arrjit-python PRIVATE cxx_std_20)
target_include_directories(arrjit-python PRIVATE ${root}/include)
target_link_libraries(arrjit-python PRIVATE arrjit Python::NumPy)
include(${root}/cmake/Platform.cmake)
arrjit_link_as_extension(arrjit-python)
set_target_properties(arrjit-python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

# Links, so that an edit to the Python code needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS arrjit/*.py arrjit/*.pyi arrjit/*.arr
  arrjit/py.typed)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()

# A wheel's package also holds all that `cmake --install` gives.
if(SKBUILD)
  set_target_properties(arrjit-python PROPERTIES INSTALL_RPATH $ORIGIN/lib
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS arrjit-python DESTINATION arrjit COMPONENT wheel)
  if(ARRJIT_LIBRARY)
    get_filename_component(built ${ARRJIT_LIBRARY}/../.. ABSOLUTE)
  else()
    set(built ${PROJECT_BINARY_DIR})
    add_dependencies(arrjit-python arrjit-cli arrjit-runtime)
  endif()
  install(CODE "set(built \"${built}\")" COMPONENT wheel)
  install(SCRIPT ${root}/cmake/InstallInWheel.cmake COMPONENT wheel)
endif()
