#pragma once

#include <span>

#include "graph/backend.hpp"

namespace convoy::detail::cuda {

/// A table [groups, rows, columns] that the blocks of a kernel have left.
struct PartialSums {
  const float* table = nullptr;
  /// [groups, columns]
  void* totals = nullptr;
  DType dtype = DType::f32;
  int groups = 0;
  int64_t rows = 0;
  int columns = 0;
};

/// Adds up the rows of each, in one launch.
void add_up(std::span<const PartialSums> tables, const Launch& launch);

}  // namespace convoy::detail::cuda
