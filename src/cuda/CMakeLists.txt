# The plug-in. The library loads it, from its own folder, when a GPU is first asked for.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
convoy_add_plugin(cuda ${sources})
convoy_compile_in_units(convoy_cuda)
convoy_add_plain_kernels(convoy_cuda cuda cuh cu)
set_target_properties(convoy_cuda PROPERTIES CUDA_STANDARD 20)
target_include_directories(convoy_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
target_link_libraries(convoy_cuda PRIVATE CUDA::cudart_static
                      CUDA::cublasLt ${CUDNN_LIBRARY} ${CMAKE_DL_LIBS})
set(nvcc_options --extended-lambda --expt-relaxed-constexpr
    $<$<BOOL:${CONVOY_WERROR}>:-Werror=all-warnings>)
target_compile_options(convoy_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
