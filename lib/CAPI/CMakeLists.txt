# The part of the interface that needs no compiler, which both libraries hold.
add_library(ArrjitInterface OBJECT Data.cpp Errors.cpp Objects.cpp Values.cpp)
target_link_libraries(ArrjitInterface PRIVATE ArrjitRuntime)
target_compile_definitions(ArrjitInterface PRIVATE
  $<IF:$<BOOL:${WIN32}>,ARRJIT_STATIC,ARRJIT_BUILDING>
  ARRJIT_VERSION="${PROJECT_VERSION}")

# Runs emitted objects. A program in C must be told what C++ would link.
add_library(arrjit-runtime STATIC $<TARGET_OBJECTS:ArrjitInterface>
  $<TARGET_OBJECTS:ArrjitRuntime> $<TARGET_OBJECTS:ArrjitPlan>
  $<TARGET_OBJECTS:ArrjitSupport>)
add_library(arrjit::runtime ALIAS arrjit-runtime)
set_target_properties(arrjit-runtime PROPERTIES EXPORT_NAME runtime
  LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(arrjit-runtime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(arrjit-runtime INTERFACE stdc++ m pthread ${CMAKE_DL_LIBS})
if(WIN32)
  target_compile_definitions(arrjit-runtime INTERFACE ARRJIT_STATIC)
endif()
if(ARRJIT_RUNTIME_ONLY)
  return()
endif()

add_library(arrjit SHARED Modules.cpp)
add_library(arrjit::arrjit ALIAS arrjit)
target_include_directories(arrjit PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(arrjit PRIVATE ARRJIT_BUILDING)
target_link_libraries(arrjit PRIVATE ArrjitInterface ArrjitJIT)
arrjit_link_as_library(arrjit)
set_target_properties(arrjit PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
