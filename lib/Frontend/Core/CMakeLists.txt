arrjit_component(ArrjitFrontendCore MLIR
  SOURCES
    Arrays.cpp
    Builder.cpp
    Builtin.cpp
    Casts.cpp
    CheckedMath.cpp
    Composites.cpp
    Constructors.cpp
    Context.cpp
    HostMath.cpp
    Identity.cpp
    Indexing.cpp
    Maps.cpp
    Members.cpp
    Memory.cpp
    Numbers.cpp
    Operators.cpp
    OrderUse.cpp
    OuterLists.cpp
    PythonScalars.cpp
    RealMath.cpp
    Records.cpp
    Scalar.cpp
    Speculation.cpp Steps.cpp
    Stores.cpp
    Types.cpp
    UnionType.cpp
    Unions.cpp
    Value.cpp
  LINKS ArrjitArrayAnalysis ArrjitParser)
