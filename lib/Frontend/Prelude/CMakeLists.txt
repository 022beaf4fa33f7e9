file(GLOB files CONFIGURE_DEPENDS *.arr)
set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_custom_command(OUTPUT Files.inc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=Files.inc "-DFILES=${files}" -P ${script}
  DEPENDS ${script} ${files} COMMENT "Embedding the prelude" VERBATIM)

arrjit_component(ArrjitPrelude MLIR
  SOURCES Prelude.cpp Files.inc
  LINKS ArrjitFrontendCore)
target_include_directories(ArrjitPrelude PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
