add_library(arrjit SHARED Data.cpp Errors.cpp Modules.cpp)
add_library(arrjit::arrjit ALIAS arrjit)
target_include_directories(arrjit PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(arrjit PRIVATE
  ARRJIT_BUILDING ARRJIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(arrjit PRIVATE ArrjitJIT)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
# Worker threads run the library's code until the process ends, so it is never
# unloaded. The disk cache is keyed by the build ID.
target_link_options(arrjit PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--no-undefined
  LINKER:--build-id)
set_target_properties(arrjit PROPERTIES LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
