// Checks that shape rules share. Each throws a ShapeError, to which the graph adds the operator.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/errors.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {

void require_rank(const TensorType& type, int rank, std::string_view role);

template <int Rank>
std::array<int64_t, Rank> dims(const TensorType& type, std::string_view role) {
  require_rank(type, Rank, role);
  std::array<int64_t, Rank> sizes{};
  std::ranges::copy(type.shape, sizes.begin());
  return sizes;
}

void require_float(const TensorType& type, std::string_view role);
/// Both are floats of one type, which is returned.
DType common_dtype(const TensorType& a, const TensorType& b);
/// `type` is exactly `expected`, which follows from the operand `cause`.
void require_type(const TensorType& type, const TensorType& expected, std::string_view role,
                  const TensorType& cause);
/// x is a float [N, C] or [N, C, H, W]; returns the type of one value for each channel.
TensorType per_channel_type(const TensorType& x);
/// x is a float [N, C, H, W] with at least one row and one column.
void require_pictures(const TensorType& x);
/// x is [N, C, H, W] in u8, u16 or f32, as pictures are stored.
void require_pixels(const TensorType& x);
/// From 0 to the rank, for an axis that may count from the end.
int resolve_axis(int64_t axis, const TensorType& type);

/// For functions that are compositions: throws in their own name, and not in one of their parts'.
template <class... Args>
[[noreturn]] void refuse(std::string_view function, fmt::format_string<Args...> message,
                         Args&&... args) {
  fail<ShapeError>("{}: {}", label_of(function, LayerScope::current()),
                   fmt::format(message, std::forward<Args>(args)...));
}

/// The two have one shape, type and device.
void require_alike(std::string_view function, const Tensor& a, const Tensor& b);

}  // namespace convoy::detail
