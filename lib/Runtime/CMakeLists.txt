find_package(Threads REQUIRED)

arrjit_component(ArrjitRuntime
  SOURCES
    Array.cpp BufferPool.cpp Call.cpp Devices.cpp DLPack.cpp Executable.cpp
    Exit.cpp Frame.cpp HostMirror.cpp Links.cpp ObjectCall.cpp PlanJSON.cpp PlanVerify.cpp Platform.cpp
    Platform${CMAKE_SYSTEM_NAME}.cpp Replayer.cpp Run.cpp SharedStream.cpp
    Staging.cpp Stored.cpp Supervisor.cpp Types.cpp
    GuardedMemory.cpp
    CPU/CPUDevice.cpp CPU/ThreadPool.cpp
    CUDA/CUDADevice.cpp CUDA/CUDADriver.cpp CUDA/Streams.cpp
    OpenCL/OpenCLDevice.cpp OpenCL/OpenCLDriver.cpp
  LINKS ArrjitSupport Threads::Threads ${CMAKE_DL_LIBS})

# Only headers: OpenCL's loader is opened at run time.
find_path(ARRJIT_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include)
find_path(ARRJIT_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED
  NO_CMAKE_FIND_ROOT_PATH PATHS /usr/include)
set(headers ${ARRJIT_OPENCL_INCLUDE_DIR} ${ARRJIT_JSON_INCLUDE_DIR})
if(CMAKE_CROSSCOMPILING)
  # They suit any system, but may lie beside this one's C library.
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers)
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${ARRJIT_OPENCL_INCLUDE_DIR}/CL ${headers}/CL SYMBOLIC)
  file(CREATE_LINK ${ARRJIT_JSON_INCLUDE_DIR}/nlohmann ${headers}/nlohmann
    SYMBOLIC)
endif()
target_include_directories(ArrjitRuntime SYSTEM PRIVATE ${headers})
