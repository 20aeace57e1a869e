#include "cuda/products/compiled/tensor_map.hpp"

#include <bit>

#include "cuda/jit/driver.hpp"

namespace convoy::detail::cuda {

TensorMap BoxedTensor::map_at(const void* address) const {
  std::array<uint64_t, 3> strides{};
  for (uint64_t axis = 0, bytes = sizeof(BFloat16); axis < strides.size(); ++axis)
    strides[axis] = bytes *= sizes[axis];
  constexpr std::array<uint32_t, 4> every_element{1, 1, 1, 1};
  const CUtensorMapSwizzle swizzle = box[0] == 16   ? CU_TENSOR_MAP_SWIZZLE_32B
                                     : box[0] == 32 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                    : CU_TENSOR_MAP_SWIZZLE_128B;
  CUtensorMap map;
  CONVOY_CALL_DRIVER(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 4U,
                     const_cast<void*>(address), sizes, strides.data(), box, every_element.data(),
                     CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                     CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return std::bit_cast<TensorMap>(map);
}

}  // namespace convoy::detail::cuda
