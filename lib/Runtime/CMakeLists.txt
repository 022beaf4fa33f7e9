find_package(nlohmann_json 3.11 REQUIRED)
# Only the headers: the loader is opened at run time.
find_path(ARRJIT_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

arrjit_component(ArrjitRuntime
  SOURCES
    Array.cpp BufferPool.cpp Call.cpp Devices.cpp DLPack.cpp Executable.cpp
    Frame.cpp Links.cpp PlanJSON.cpp PlanVerify.cpp Platform.cpp Run.cpp
    Staging.cpp Supervisor.cpp Types.cpp
    CPU/CPUDevice.cpp CPU/ThreadPool.cpp
    CUDA/CUDADevice.cpp
    OpenCL/OpenCLDevice.cpp OpenCL/OpenCLDriver.cpp
  LINKS ArrjitSupport Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(ArrjitRuntime PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(ArrjitRuntime SYSTEM PRIVATE
  ${ARRJIT_OPENCL_INCLUDE_DIR})
