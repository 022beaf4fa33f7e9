arrjit_component(ArrjitJIT
  SOURCES
    CacheKey.cpp DiskCache.cpp Emit.cpp EmitObject.cpp Explain.cpp Function.cpp
    Header.cpp LinkedFiles.cpp Module.cpp ObjectLoader.cpp
  LINKS ArrjitCompiler ArrjitFrontend ArrjitParser ArrjitRuntime ArrjitTarget
    ArrjitLLVM)
