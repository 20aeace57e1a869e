#pragma once

#include <functional>

#include "graph/op.hpp"

namespace convoy::detail {

/// Passes its operand on, and hands the host a copy of it each time that it runs. Only the CPU can.
struct Observe {
  static constexpr std::string_view name = "observe";
  std::function<void(const Tensor&)> observer;

  void attributes(auto&) {}
  [[nodiscard]] TensorType infer(const TensorType& x) const { return x; }
};

}  // namespace convoy::detail
