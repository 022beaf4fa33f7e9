# arrjit_compile(<target> <file.arr> [LIBRARY <library>] [OPTIONS <option>...])
#
# Compiles the program ahead of time into the target, whose sources may then
# include "<file>.h". OPTIONS are those of `arrjit compile`. LIBRARY is what runs
# the code: arrjit::runtime, or arrjit::arrjit in a program that also uses that.
function(arrjit_compile target file)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" LIBRARY OPTIONS)
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "arrjit_compile: put OPTIONS before "
      "${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT ARG_LIBRARY)
    set(ARG_LIBRARY arrjit::runtime)
  endif()

  # A package for another system has no command that runs here.
  if(TARGET arrjit::command AND NOT CMAKE_CROSSCOMPILING)
    set(command arrjit::command)
  else()
    find_program(ARRJIT_COMMAND arrjit REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    set(command ${ARRJIT_COMMAND})
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT ARG_OPTIONS MATCHES "(^|;)--triple")
    set(language CXX)
    if(CMAKE_C_COMPILER_LOADED)
      set(language C)
    endif()
    set(triple ${CMAKE_${language}_COMPILER_TARGET})
    if(NOT triple)
      execute_process(COMMAND ${CMAKE_${language}_COMPILER} -dumpmachine
        OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE
        COMMAND_ERROR_IS_FATAL ANY)
    endif()
    list(APPEND ARG_OPTIONS --triple=${triple})
  endif()

  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file STEM LAST_ONLY name)
  cmake_path(GET file PARENT_PATH source_folder)
  cmake_path(GET file FILENAME source_name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.arrjit)
  file(MAKE_DIRECTORY ${folder})
  # A file that is linked may become part of the object.
  string(REGEX MATCHALL "(^|;)(--link[=;]|-l;?)[^;]+" links "${ARG_OPTIONS}")
  list(TRANSFORM links REPLACE "^(--link=?|-l)" "")
  set(inputs ${file})
  foreach(link IN LISTS links)
    if(link MATCHES "\\.(c|bc|ll|ptx|spv)$")
      cmake_path(ABSOLUTE_PATH link BASE_DIRECTORY ${source_folder} NORMALIZE)
      list(APPEND inputs ${link})
    endif()
  endforeach()
  # Run from the program's folder, so that the object holds no absolute path.
  add_custom_command(OUTPUT ${folder}/${name}.o ${folder}/${name}.h
    COMMAND ${command} compile ${ARG_OPTIONS} --emit=obj -o ${folder}/${name}.o
      -- ./${source_name}
    WORKING_DIRECTORY ${source_folder} DEPENDS ${command} ${inputs} VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${name}.o ${folder}/${name}.h)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  # These suit a target that has been linked with keywords or without.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${ARG_LIBRARY})
  set_property(TARGET ${target} APPEND PROPERTY
    INTERFACE_LINK_LIBRARIES ${ARG_LIBRARY})
  # The kernels call the math library.
  if(UNIX)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
  endif()
endfunction()
