#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "convoy/tensor.hpp"
#include "graph/portable.hpp"

namespace convoy {
inline std::vector<std::string_view> names_of(DType) {
  return {"f32", "f64", "bf16", "u8", "u16", "i32", "i64"};
}
}  // namespace convoy

namespace convoy::detail {

inline constexpr int max_rank = 6;
/// Sizes or strides that need no allocation and can be handed to a GPU.
using Dims = std::array<int64_t, max_rank>;

CONVOY_EXPORT int64_t bytes_of(DType dtype);
bool is_float(DType dtype);
/// The type that sums and statistics over `dtype` are kept in.
DType compute_type(DType dtype);

/// Calls `visit(std::type_identity<T>{})` for the type that stores `dtype`.
template <class Visit>
void visit_dtype(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::f32: return visit(std::type_identity<float>{});
    case DType::f64: return visit(std::type_identity<double>{});
    case DType::bf16: return visit(std::type_identity<BFloat16>{});
    case DType::u8: return visit(std::type_identity<uint8_t>{});
    case DType::u16: return visit(std::type_identity<uint16_t>{});
    case DType::i32: return visit(std::type_identity<int32_t>{});
    case DType::i64: return visit(std::type_identity<int64_t>{});
  }
}

/// All that is known of a tensor before anything runs.
///
/// Tensors are dense and in the native layout: channels-last at rank 4, and row-major at every
/// other rank. Borrowed memory and views may differ, and Convert alone reads those. So may a value
/// that a plan has embedded among the channels of another, and weights that are packed.
struct CONVOY_EXPORT TensorType {
  TensorType() = default;
  /// Throws if the shape is negative, too deep, or too large to address.
  TensorType(DType dtype, Shape shape);

  DType dtype = DType::f32;
  Shape shape;
  /// Empty for the native layout.
  Shape foreign_strides;
  /// Positive for packed weights, which have no strides: see ops/packing.hpp.
  int64_t panel_width = 0, panel_groups = 1;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] int64_t dim(int axis) const { return shape.at(axis); }
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] int64_t bytes() const { return size() * bytes_of(dtype); }
  [[nodiscard]] bool is_native() const { return foreign_strides.empty() && !is_packed(); }
  [[nodiscard]] bool is_packed() const { return panel_width > 0; }
  [[nodiscard]] Dims strides() const;
  /// The elements from one pixel to the next, in a tensor that is native or embedded.
  [[nodiscard]] int64_t pitch() const { return is_native() ? dim(1) : foreign_strides.back(); }
  [[nodiscard]] TensorType with_dtype(DType other) const { return {other, shape}; }

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

using Types = std::vector<TensorType>;
using TypeSpan = std::span<const TensorType>;

/// The axis that the native layout stores at `position`, counted from the outermost.
constexpr int stored_axis(int rank, int position) {
  return rank == 4 && position > 0 ? position % 3 + 1 : position;
}
Dims native_strides(const Shape& shape);
CONVOY_EXPORT Dims row_major_strides(const Shape& shape);
/// The strides with which `type` is read as though it had `rank` axes and were broadcast.
CONVOY_EXPORT Dims broadcast_strides(const TensorType& type, int rank);
/// Whether the native layout happens to keep the elements in row-major order.
CONVOY_EXPORT bool is_stored_row_major(const Shape& shape);

/// "[2, 3]"
CONVOY_EXPORT std::string to_string(const Shape& shape);
/// "f32[2, 3]"
CONVOY_EXPORT std::string to_string(const TensorType& type);

}  // namespace convoy::detail

#ifndef __CUDACC__
#include "base/errors.hpp"

template <>
struct fmt::formatter<convoy::DType> : convoy::detail::FormatByToString<convoy::DType> {};
template <>
struct fmt::formatter<convoy::Device> : convoy::detail::FormatByToString<convoy::Device> {};
template <>
struct fmt::formatter<convoy::detail::TensorType>
    : convoy::detail::FormatByToString<convoy::detail::TensorType> {};
#endif
