// Where the elements of packed weights lie. Levels are packed as signed bytes, in quads.
#pragma once

#include "cpu/routines.hpp"
#include "graph/tensor_type.hpp"
#include "ops/window.hpp"

namespace convoy::detail::cpu {

struct PanelLayout {
  /// The filters are those of one group.
  int64_t groups, filters, width;
  /// A filter is so many runs of elements that are neighbours in the input too.
  int64_t runs, run_length;
  /// The elements of one filter that stay together. A run is filled up to whole such units.
  int64_t unit;

  explicit PanelLayout(const TensorType& type)
      : groups(type.panel_groups),
        filters(type.dim(0) / groups),
        width(type.panel_width),
        runs(type.rank() == 4 ? type.dim(2) : 1),
        run_length(type.size() / type.dim(0) / runs),
        unit(type.dtype == DType::u8 ? 4 : 1) {}

  [[nodiscard]] int64_t depth() const { return runs * round_up(run_length, unit); }
  [[nodiscard]] int64_t panel_size() const { return depth() * width; }
  [[nodiscard]] int64_t panels() const { return groups * ceil_div(filters, width); }
  /// Counted through all the groups.
  [[nodiscard]] Range filters_of(int64_t panel) const {
    const int64_t each = ceil_div(filters, width), group = panel / each;
    const int64_t first = group * filters + panel % each * width;
    return {first, std::min(first + width, (group + 1) * filters)};
  }
};

}  // namespace convoy::detail::cpu
