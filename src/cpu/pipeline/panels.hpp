// Where the elements of packed weights lie. Levels are packed as signed bytes, in quads.
#pragma once

#include "cpu/routines.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail::cpu {

struct PanelLayout {
  int64_t filters, width;
  /// A filter is so many runs of elements that are neighbours in the input too.
  int64_t runs, run_length;
  /// The elements of one filter that stay together. A run is filled up to whole such units.
  int64_t unit;

  explicit PanelLayout(const TensorType& type)
      : filters(type.dim(0)),
        width(type.panel_width),
        runs(type.rank() == 4 ? type.dim(2) : 1),
        run_length(type.size() / filters / runs),
        unit(type.dtype == DType::u8 ? 4 : 1) {}

  [[nodiscard]] int64_t depth() const { return runs * round_up(run_length, unit); }
  [[nodiscard]] int64_t panel_size() const { return depth() * width; }
  [[nodiscard]] int64_t panels() const { return ceil_div(filters, width); }
};

}  // namespace convoy::detail::cpu
