# arrjit_link_as_guest(<target>)
#
# A process loads one libstdc++, and the first to ask for it chooses which. That
# one may be too old for SciPy, an OpenCL driver or arrjit itself, so each of our
# binaries holds a hidden copy of what it uses. The unwinder stays shared, since
# there can be only one.

include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ ARRJIT_HAS_STATIC_LIBSTDCXX)

function(arrjit_link_as_guest target)
  if(ARRJIT_HAS_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE
      -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()
