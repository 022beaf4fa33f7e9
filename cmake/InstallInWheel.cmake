# Installs the build folder `built` inside a wheel's package.

set(package ${CMAKE_INSTALL_PREFIX}/arrjit)
execute_process(COMMAND ${CMAKE_COMMAND} --install ${built} --prefix ${package}
  --component Unspecified --strip COMMAND_ERROR_IS_FATAL ANY)

function(replace_in file old new)
  file(READ ${file} text)
  string(REGEX REPLACE "${old}" "${new}" text "${text}")
  file(WRITE ${file} "${text}")
endfunction()

# A wheel has no links. The library takes the name that the loader asks for, and
# a linker script stands for the other.
set(link ${package}/lib/libarrjit.so)
file(READ_SYMLINK ${link} soname)
file(REAL_PATH ${link} library)
file(REMOVE ${link})
file(RENAME ${library} ${package}/lib/${soname})
file(WRITE ${link} "INPUT(${soname})\n")
file(GLOB exports ${package}/lib/cmake/arrjit/arrjitTargets-*.cmake)
replace_in(${exports} "libarrjit\\.so[.0-9]+" ${soname})

# The loader does not look in site-packages.
replace_in(${package}/lib/pkgconfig/arrjit.pc "-L([^ ]+)" "-L\\1 -Wl,-rpath,\\1")
