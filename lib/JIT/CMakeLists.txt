arrjit_component(ArrjitJIT
  SOURCES
    CacheKey.cpp DiskCache.cpp Emit.cpp Explain.cpp Function.cpp Module.cpp
    ObjectLoader.cpp
  LINKS ArrjitCompiler ArrjitFrontend ArrjitParser ArrjitRuntime ArrjitTarget
    ArrjitLLVM)
