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

# Some kernels are compiled at run time, from the same formulas as the others.
set(entries "")
foreach(header IN ITEMS graph/portable.hpp ops/batch_norm_formulas.hpp ops/binary.hpp
                        ops/scalar_math.hpp ops/unary_formulas.hpp cuda/pack.cuh cuda/ptx.cuh
                        cuda/divisor.hpp cuda/jit/stand_ins.cuh cuda/pointwise/program.cuh
                        cuda/pointwise/own_pass.cuh cuda/pointwise/sizes.hpp
                        cuda/products/compiled/gather.hpp cuda/products/compiled/wgmma.cuh
                        cuda/products/compiled/tensor_map.hpp cuda/products/compiled/tensor_copies.cuh
                        cuda/products/compiled/patches.hpp cuda/products/compiled/patch_copies.cuh
                        cuda/products/compiled/patch_conv.cuh cuda/products/compiled/patch_grads.cuh
                        cuda/products/compiled/gemm.hpp cuda/products/compiled/gemm.cuh
                        cuda/products/compiled/small_gemm.cuh
                        cuda/products/compiled/grouped.hpp cuda/products/compiled/grouped.cuh
                        cuda/products/compiled/depthwise.hpp cuda/products/compiled/depthwise.cuh)
  file(READ ../${header} text)
  string(APPEND entries "{\"${header}\", R\"header(${text})header\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${header})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/cuda/embedded_headers.inc CONTENT "@entries@" @ONLY)
target_include_directories(convoy_cuda PRIVATE ${PROJECT_BINARY_DIR}/generated/cuda)
