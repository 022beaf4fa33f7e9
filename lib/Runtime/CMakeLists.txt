find_package(Threads REQUIRED)

arrjit_component(ArrjitRuntime
  SOURCES
    Array.cpp BufferPool.cpp Call.cpp Devices.cpp DLPack.cpp Executable.cpp
    Exit.cpp Frame.cpp HostMirror.cpp Links.cpp ObjectCall.cpp Platform.cpp
    Platform${CMAKE_SYSTEM_NAME}.cpp LaunchBatch.cpp Run.cpp SharedStream.cpp
    Staging.cpp Stored.cpp Supervisor.cpp Types.cpp
    GuardedMemory.cpp HostSteps.cpp Timings.cpp
    CPU/CPUDevice.cpp CPU/ThreadPool.cpp
    CUDA/CUDADevice.cpp CUDA/CUDADriver.cpp CUDA/GraphCache.cpp
    CUDA/HostCopies.cpp CUDA/Streams.cpp
    Library/Eig.cpp Library/Eigh.cpp Library/Matrices.cpp Library/QR.cpp
    Library/SVD.cpp Library/Dense/Kernels.cpp
    Library/FFT.cpp Library/Fourier/Kernels.cpp Library/Fourier/Tables.cpp
    Library/Fourier/Transform.cpp
    Library/Host.cpp Library/Sort.cpp Library/Table.cpp
    Library/Sort/Keys.cpp Library/Sort/Network.cpp Library/Sort/Pairs.cpp
    Library/Sort/Quicksort.cpp Library/Sort/Vectors.cpp
    OpenCL/OpenCLDevice.cpp OpenCL/OpenCLDriver.cpp
  LINKS ArrjitPlan Threads::Threads ${CMAKE_DL_LIBS})
# The routines are functions of the C API.
target_compile_definitions(ArrjitRuntime PRIVATE
  $<IF:$<BOOL:${WIN32}>,ARRJIT_STATIC,ARRJIT_BUILDING>)

arrjit_use_headers(ArrjitRuntime ARRJIT_HIGHWAY_INCLUDE_DIR hwy/highway.h)
# Highway and Eigen each include one of our sources by its path.
target_include_directories(ArrjitRuntime PRIVATE Library)
# Only headers: OpenCL's loader is opened at run time.
arrjit_use_headers(ArrjitRuntime ARRJIT_OPENCL_INCLUDE_DIR CL/cl.h)
arrjit_use_headers(ArrjitRuntime ARRJIT_EIGEN_INCLUDE_DIR
  eigen3/signature_of_eigen3_matrix_library)
