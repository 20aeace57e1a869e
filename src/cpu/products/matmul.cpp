// Matrix products. Each worker packs the right matrix a block at a time.
#include "cpu/products/methods.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {
namespace {

class OwnMatmul {
 public:
  Workspace workspace;

  explicit OwnMatmul(const KernelRequest& request)
      : product_(*request.op.as<Product>()),
        op_(*product_.core.as<Matmul>()),
        rows_(request.outputs[0].dim(0)),
        columns_(request.outputs[0].dim(1)),
        depth_(request.inputs[0].size() / rows_),
        width_(panel_width(columns_)) {
    // For each step along the depth, in cycles: the multiplications, packing, and reading a row.
    const auto cost = [&](double rows, double columns) {
      return rows * columns / (2.0 * routines().lanes) + columns / 4 + rows / 8;
    };
    grid_ = Grid::cheapest(workers_for(std::max<int64_t>(rows_, 4) * columns_ * depth_), rows_,
                           columns_, width_, cost);
    // Packing is fastest when it reads long rows.
    block_depth_ = std::min<int64_t>(depth_, op_.transpose_b ? 1024 : rows_ < 32 ? 64 : 256);
    block_columns_ = std::max<int64_t>(block_floats / block_depth_ / width_, 1) * width_;
    cut_columns();
    blocks_ = workspace.reserve(block_depth_ * block_columns_, grid_.workers);
  }

  void run(const Launch& launch) const {
    grid_.run([&](int64_t worker, int64_t row_part, int64_t column_part) {
      const Range rows = part_of(rows_, row_part, grid_.row_parts);
      for_blocks(part_of(columns_, column_part, grid_.column_parts, width_), block_columns_, width_,
                 [&](Range columns) {
                   for_blocks({0, depth_}, block_depth_, 1, [&](Range depth) {
                     multiply_block(launch, rows, columns, depth,
                                    right_block(launch, worker, depth, columns));
                   });
                 });
    });
  }

 private:
  /// Into several parts for each worker, where those are still worth handing out.
  void cut_columns() {
    constexpr int64_t worth_a_part = 1 << 20;
    constexpr int64_t most_each = 8;
    const int64_t each = rows_ * columns_ * depth_ / grid_.workers;
    const int64_t cuts = std::clamp<int64_t>(each / worth_a_part, 1, most_each);
    if (grid_.workers > 1 && rows_ >= 32)
      grid_.column_parts = std::min(grid_.column_parts * cuts, ceil_div(columns_, width_));
  }

  [[nodiscard]] Matrix right_matrix(const float* b) const {
    return op_.transpose_b ? Matrix{b, 1, depth_} : Matrix{b, columns_, 1};
  }

  [[nodiscard]] Panels right_block(const Launch& launch, int64_t worker, Range depth,
                                   Range columns) const {
    const WritablePanels block = dense_panels(blocks_.of(launch, worker), length_of(depth), width_);
    routines().pack(right_matrix(operand(launch, 1)).from(depth.begin, columns.begin),
                    length_of(depth), length_of(columns), block);
    return block;
  }

  void multiply_block(const Launch& launch, Range rows, Range columns, Range depth,
                      Panels right) const {
    const float* a = operand(launch, 0);
    const Matrix left = (op_.transpose_a ? Matrix{a, 1, rows_} : Matrix{a, depth_, 1})
                            .from(rows.begin, depth.begin);
    Destination result =
        destination_of(product_, launch).from(rows.begin * columns_, columns.begin);
    if (depth.begin > 0) result.addend = result.data;
    if (depth.end < depth_) result = {result.data, result.addend};
    routines().multiply({.rows = length_of(rows),
                         .columns = length_of(columns),
                         .left = left.data,
                         .left_rows = {left.row_step},
                         .run_length = length_of(depth),
                         .left_step = left.column_step,
                         .right = right,
                         .result = result,
                         .result_rows = {columns_}});
  }

  Product product_;
  Matmul op_;
  int64_t rows_, columns_, depth_, width_;
  int64_t block_depth_, block_columns_;
  Grid grid_;
  FloatRegion blocks_;
};

}  // namespace

Kernel own_matmul(const KernelRequest& request) { return kernel_of<OwnMatmul>("direct", request); }

Kernel own_stacked_matmul(const KernelRequest& request) {
  const Matmul core = *request.op.as<StackedMatmul>();
  const TensorType a = last_matrix(request.inputs[0]), b = last_matrix(request.inputs[1]);
  const TensorType y = last_matrix(request.outputs[0]);
  Kernel kernel = own_matmul({Product::of(core), {a, b}, {y}, request.options});
  kernel.run = [=, count = request.outputs[0].dim(0),
                one = std::move(kernel.run)](const Launch& launch) {
    for (int64_t i = 0; i < count; ++i) {
      const auto matrix = [&](void* stack, const TensorType& type) -> void* {
        return static_cast<std::byte*>(stack) + i * type.bytes();
      };
      const std::array operands{matrix(launch.inputs[0], a), matrix(launch.inputs[1], b)};
      void* const result = matrix(launch.outputs[0], y);
      one({operands.data(), &result, launch.workspace});
    }
  };
  return kernel;
}

}  // namespace convoy::detail::cpu
