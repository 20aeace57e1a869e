#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// The type of a tensor's elements. Only CUDA computes in bf16.
enum class DType : uint8_t { f32, f64, bf16, u8, u16, i32, i64 };

std::string_view to_string(DType dtype);

template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::f64;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return DType::u8;
  } else if constexpr (std::is_same_v<T, uint16_t>) {
    return DType::u16;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return DType::i32;
  } else {
    static_assert(std::is_same_v<T, int64_t>, "tensors cannot hold this type");
    return DType::i64;
  }
}

}  // namespace convoy
