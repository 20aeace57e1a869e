// Operators that move the pixels of pictures, and the 3x3 filters.
#include <algorithm>

#include "onnx/export/rules.hpp"
#include "ops/filter.hpp"
#include "ops/random.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// Circular or reflected borders of any width, as PadRule::source finds them.
Name pad_by_index(GraphBuilder& graph, const PadRule& op, Name x) {
  for (const int side : {0, 1}) {
    const Name extent = graph.size(x, 2 + side);
    const Name end = graph.add("Add", {extent, graph.integer(op.after[side])});
    const Name positions =
        graph.add("Range", {graph.integer(-op.before[side]), end, graph.integer(1)});
    if (op.border == Border::circular) {
      x = graph.gather(x, 2 + side, graph.add("Mod", {positions, extent}));
      continue;
    }
    const Name last = graph.add("Sub", {extent, graph.integer(1)});
    const Name period = graph.add("Max", {graph.add("Add", {last, last}), graph.integer(1)});
    const Name phase = graph.add("Mod", {positions, period});
    x = graph.gather(x, 2 + side, graph.add("Min", {phase, graph.add("Sub", {period, phase})}));
  }
  return x;
}

/// Whether a border shows some pixel twice, which runtimes' Pad does not do.
bool goes_round_again(const PadRule& op, const TensorType& x) {
  if (op.border != Border::circular && op.border != Border::reflect) return false;
  const auto is_wide = [&](int side) {
    const int64_t others = x.dim(2 + side) - (op.border == Border::reflect ? 1 : 0);
    return std::max(op.before[side], op.after[side]) > others;
  };
  return is_wide(0) || is_wide(1);
}

Name write_pad(GraphBuilder& graph, const PadRule& op, const Operands& x) {
  Name y = x[0].name;
  if (goes_round_again(op, x[0].type)) return pad_by_index(graph, op, y);
  Integers added{0, 0, op.before[0], op.before[1], 0, 0, op.after[0], op.after[1]};
  for (int64_t& pixels : added) pixels = std::max<int64_t>(pixels, 0);
  if (std::ranges::max(added) > 0) {
    constexpr std::array modes{"constant", "wrap", "reflect", "edge"};  // in Border's order
    y = graph.add("Pad", {y, graph.integers(added)},
                  {{"mode", modes.at(static_cast<size_t>(op.border))}});
  }
  // Pixels are removed afterwards, since the other side's border may still show them.
  for (const int side : {0, 1}) {
    if (op.before[side] >= 0 && op.after[side] >= 0) continue;
    y = graph.slice(y, 2 + side, std::max<int64_t>(-op.before[side], 0),
                    op.after[side] < 0 ? op.after[side] : GraphBuilder::open_end);
  }
  return y;
}

Name write_centre_crop(GraphBuilder& graph, const RandomCrop& op, const Operands& x) {
  const Name size = graph.integers({op.size[0], op.size[1]});
  const Name spare = graph.add("Sub", {graph.sizes(x[0].name, 2), size});
  const Name corner = graph.add("Div", {spare, graph.integer(2)});
  return graph.add("Slice",
                   {x[0].name, corner, graph.add("Add", {corner, size}), graph.integers({2, 3})});
}

Name write_pixel_shuffle(GraphBuilder& graph, const PixelShuffle& op, const Operands& x) {
  const auto [rows, columns] = op.factor;
  const bool is_crd = op.order == ChannelOrder::crd;
  if (rows == columns) {
    return graph.add("DepthToSpace", {x[0].name},
                     {{"blocksize", rows}, {"mode", is_crd ? "CRD" : "DCR"}});
  }
  const int64_t channels = x[0].type.dim(1) / (rows * columns);
  const Name blocks = graph.reshape(graph.transpose(x[0].name, {0, 2, 3, 1}),
                                    is_crd ? Integers{0, 0, 0, channels, rows, columns}
                                           : Integers{0, 0, 0, rows, columns, channels});
  const Name ordered =
      graph.transpose(blocks, is_crd ? Integers{0, 3, 1, 4, 2, 5} : Integers{0, 5, 1, 3, 2, 4});
  const Name size = graph.add("Mul", {graph.sizes(x[0].name, 2), graph.integers({rows, columns})});
  return graph.add("Reshape", {ordered, graph.concat({graph.integers({0, 0}), size}, 0)});
}

Name write_pixel_unshuffle(GraphBuilder& graph, const PixelUnshuffle& op, const Operands& x) {
  const auto [rows, columns] = op.factor;
  const bool is_crd = op.order == ChannelOrder::crd;
  if (rows == columns && !is_crd) {
    return graph.add("SpaceToDepth", {x[0].name}, {{"blocksize", rows}});
  }
  const Name height = graph.add("Div", {graph.sizes(x[0].name, 2, 3), graph.integer(rows)});
  const Name width = graph.add("Div", {graph.sizes(x[0].name, 3), graph.integer(columns)});
  const Name split = graph.concat(
      {graph.integers({0, 0}), height, graph.integers({rows}), width, graph.integers({columns})},
      0);
  const Name ordered =
      graph.transpose(graph.add("Reshape", {x[0].name, split}),
                      is_crd ? Integers{0, 1, 3, 5, 2, 4} : Integers{0, 3, 5, 1, 2, 4});
  const Name front = graph.integers({0, x[0].type.dim(1) * rows * columns});
  return graph.add("Reshape", {ordered, graph.concat({front, height, width}, 0)});
}

Name write_blur(GraphBuilder& graph, const Blur&, const Operands& x) {
  const int64_t channels = x[0].type.dim(1);
  std::vector<double> filters;
  for (int64_t c = 0; c < channels; ++c) {
    for (const double weight : {1, 2, 1, 2, 4, 2, 1, 2, 1}) filters.push_back(weight / 16);
  }
  return graph.add("Conv",
                   {wrap_around(graph, x[0], 1, 1), graph.reals({channels, 1, 3, 3}, filters)},
                   {{"group", channels}});
}

/// Each pixel's neighbour before it along an axis of padded pictures, itself, and the one after.
Names three_in_line(GraphBuilder& graph, const Name& x, int64_t axis) {
  return {graph.slice(x, axis, 0, -2), graph.slice(x, axis, 1, -1),
          graph.slice(x, axis, 2, GraphBuilder::open_end)};
}

Name middle_of_three(GraphBuilder& graph, const Names& x) {
  const Name capped = graph.add("Min", {graph.add("Max", {x[0], x[1]}), x[2]});
  return graph.add("Max", {graph.add("Min", {x[0], x[1]}), capped});
}

/// With each of its columns sorted, a window's median is the middle one of the largest minimum,
/// the middle middle and the least maximum.
Name write_median(GraphBuilder& graph, const Median&, const Operands& x) {
  const Names column = three_in_line(graph, wrap_around(graph, x[0], 1, 1), 2);
  const auto across = [&](const Name& ranked) { return three_in_line(graph, ranked, 3); };
  return middle_of_three(graph, {graph.add("Max", across(graph.add("Min", column))),
                                 middle_of_three(graph, across(middle_of_three(graph, column))),
                                 graph.add("Min", across(graph.add("Max", column)))});
}

}  // namespace

Name wrap_around(GraphBuilder& graph, const Operand& x, int64_t rows, int64_t columns) {
  return write_pad(graph, {{rows, columns}, {rows, columns}, Border::circular}, {x});
}

void add_spatial_rules(Rules& rules) {
  rules.add<Pad>(write_pad);
  rules.add<RandomCrop>(write_centre_crop);
  rules.add<PixelShuffle>(write_pixel_shuffle);
  rules.add<PixelUnshuffle>(write_pixel_unshuffle);
  rules.add<Blur>(write_blur);
  rules.add<Median>(write_median);
}

}  // namespace convoy::detail::onnx::exporting
