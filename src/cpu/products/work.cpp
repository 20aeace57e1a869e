#include "cpu/products/work.hpp"

#include <algorithm>

#include "graph/shared_constants.hpp"

namespace convoy::detail::cpu {

int64_t workers_for(int64_t multiplications) {
  constexpr int64_t worth_a_thread = 1 << 16;
  return std::clamp<int64_t>(multiplications / worth_a_thread, 1, thread_count());
}

Grid Grid::cheapest(int64_t workers, int64_t rows, int64_t columns, int64_t column_unit,
                    const std::function<double(double, double)>& cost) {
  const int64_t column_units = ceil_div(columns, column_unit);
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t across = 1; across <= std::min(workers, column_units); ++across) {
    const Grid grid{std::min(workers / across, rows), across};
    const double each = cost(ceil_div(rows, grid.row_parts),
                             std::min(columns, ceil_div(column_units, across) * column_unit));
    if (each >= least) continue;
    least = each;
    best = {grid.row_parts, across, grid.row_parts * across};
  }
  return best;
}

PackedWeights::PackedWeights(const KernelRequest& request, int64_t floats, Workspace& workspace,
                             Pack pack)
    : pack_(std::move(pack)), comes_packed_(request.inputs[1].is_packed()) {
  if (comes_packed_) return;
  if (!are_constant(request)) {
    region_ = workspace.reserve(floats);
    return;
  }
  const int64_t bytes = floats * int64_t{sizeof(float)};
  const std::shared_ptr<void> packed = backend_of(Device::cpu()).allocate(bytes);
  // Gaps that packing leaves must not tell equal weights apart.
  std::fill_n(static_cast<float*>(packed.get()), floats, 0.0F);
  pack_(static_cast<const float*>(request.constants[1]), static_cast<float*>(packed.get()));
  kept_ = shared_constant(packed, bytes);
}

const float* PackedWeights::get(const Launch& launch) const {
  if (comes_packed_) return operand(launch, 1);
  if (kept_) return static_cast<const float*>(kept_.get());
  pack_(operand(launch, 1), region_.of(launch));
  return region_.of(launch);
}

}  // namespace convoy::detail::cpu
