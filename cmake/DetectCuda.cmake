# Sets CONVOY_BUILDS_CUDA when the CUDA toolkit and cuDNN are both there and wanted.
set(CONVOY_BUILDS_CUDA OFF)
if(NOT CONVOY_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.4 QUIET)
if(CUDAToolkit_FOUND)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(NOT (CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY))
  string(CONCAT advice "CUDA needs the CUDA toolkit 12.4 or later "
                "(https://developer.nvidia.com/cuda-downloads) and cuDNN 9 "
                "(https://developer.nvidia.com/cudnn-downloads).")
  if(NOT CONVOY_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR ${advice})
  elseif(EXISTS /dev/nvidiactl OR EXISTS /proc/driver/nvidia)
    message(WARNING "This machine has a GPU, but Convoy is being built without it. " ${advice})
  endif()
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # This machine's own GPUs or, with none, Hopper's code and PTX for everything from Ampere on.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "1[0-9][0-9]|[89][0-9]" architectures "${capabilities}")
  list(REMOVE_DUPLICATES architectures)
  if(NOT architectures)
    set(architectures 80-virtual 90-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPUs to compile for")
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
# CMake 3.25.1, which Debian 12 has, does not know that nvcc takes C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CONVOY_BUILDS_CUDA ON)
