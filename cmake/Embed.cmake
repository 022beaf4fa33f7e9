# cmake -DOUTPUT=<file> -DFILES=<file>;... -P Embed.cmake
#
# Writes ARRJIT_FILE(name, contents), of two string literals, for each text file.

set(code "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND code "ARRJIT_FILE(\"${name}\", R\"embedded(${text})embedded\")\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
