arrjit_component(ArrjitJIT
  SOURCES
    Binding.cpp Invocation.cpp Recipes.cpp Recompiling.cpp
    CacheKey.cpp DiskCache.cpp Emit.cpp EmitObject.cpp Explain.cpp Function.cpp
    Header.cpp LinkedFiles.cpp Module.cpp ObjectLoader.cpp
    Profile.cpp StepText.cpp
  LINKS ArrjitCompiler ArrjitFrontend ArrjitParser ArrjitRuntime ArrjitTarget
    ArrjitLLVM)
