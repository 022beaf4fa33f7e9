find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# Static where it can be, so that the command needs one library less.
find_library(ARRJIT_MINIZIP NAMES libminizip.a minizip REQUIRED)

add_executable(arrjit-cli
  Array.cpp
  Bench.cpp
  Commands.cpp
  Compare.cpp
  Compile.cpp
  Expect.cpp
  Failure.cpp
  Files.cpp
  Inputs.cpp
  Invocation.cpp
  Npy.cpp
  Npz.cpp
  Platform${CMAKE_SYSTEM_NAME}.cpp
  Png.cpp
  PngForm.cpp
  ReadText.cpp
  Run.cpp
  Save.cpp
  Status.cpp
  Strings.cpp
  Text.cpp
  Values.cpp
  main.cpp
)
target_link_libraries(arrjit-cli PRIVATE
  arrjit ArrjitSupport PNG::PNG nlohmann_json::nlohmann_json
  ${ARRJIT_MINIZIP} ZLIB::ZLIB)
arrjit_link_as_guest(arrjit-cli)
# The library does the heavy work, and this builds in half the time at -O1.
target_compile_options(arrjit-cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(arrjit-cli PROPERTIES OUTPUT_NAME arrjit
  EXPORT_NAME command)
add_executable(arrjit::command ALIAS arrjit-cli)
