// Resizing and adaptive averaging. A pass over the columns takes in the pass over the rows before
// it wherever one node can do both.
#include <cmath>

#include "onnx/export/rules.hpp"
#include "ops/resample.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// floor(x * factor) of whole numbers, in float64 as Convoy computes it.
Name scale_whole_numbers(GraphBuilder& graph, const Name& x, double factor) {
  const Name scale =
      graph.constant(GraphBuilder::array_of(Tensor::from_values<double>({}, {factor})));
  return graph.cast(graph.add("Mul", {graph.cast(x, DType::f64), scale}), DType::i64);
}

Name resampled_size(GraphBuilder& graph, const Resampling& op, const Name& x) {
  if (op.size > 0) return graph.integer(op.size);
  return scale_whole_numbers(graph, graph.size(x, 2 + op.axis), op.factor);
}

Name average_cells(GraphBuilder& graph, const Resampling& op, const Name& x) {
  const int64_t axis = 2 + op.axis;
  if (op.size == 1) return graph.reduce("ReduceMean", x, {axis}, true);
  const Cells cells = cut_into_cells(graph, x, axis, resampled_size(graph, op, x));
  const Name counted = graph.to_real(cells.is_own);
  Name weights = graph.add("Div", {counted, graph.reduce("ReduceSum", counted, {1}, true)});
  if (op.axis == 0) weights = graph.reshape(weights, {0, 0, 1});
  return graph.reduce("ReduceSum", graph.add("Mul", {cells.pixels, weights}), {axis + 1}, false);
}

/// Resize divides by a float32 scale, and so picks the wrong pixel where that is not exact.
bool needs_exact_picks(const Resampling& op) {
  return op.filter == Filter::nearest && !op.alignment && !op.rounding &&
         (op.size > 0 || static_cast<float>(op.factor) != op.factor);
}

Name pick_nearest(GraphBuilder& graph, const Resampling& op, const Name& x) {
  const int64_t axis = 2 + op.axis;
  const Name count = resampled_size(graph, op, x);
  const Name targets = graph.count_to(count);
  if (op.size == 0)
    return graph.gather(x, axis, scale_whole_numbers(graph, targets, 1 / op.factor));
  const Name stretched = graph.add("Mul", {targets, graph.size(x, axis)});
  return graph.gather(x, axis, graph.add("Div", {stretched, count}));
}

NodeAttributes resize_attributes(const Resampling& op) {
  constexpr std::array modes{"nearest", "linear", "cubic"};  // in Filter's order
  const Alignment alignment = op.alignment.value_or(op.usual_alignment());
  NodeAttributes attributes{{"mode", modes.at(static_cast<size_t>(op.filter))},
                            {"coordinate_transformation_mode", std::string(name_of(alignment))}};
  if (op.filter == Filter::nearest) {
    attributes["nearest_mode"] = std::string(name_of(op.rounding.value_or(Rounding::floor)));
    return attributes;
  }
  if (op.filter == Filter::bicubic)
    attributes["cubic_coeff_a"] = static_cast<float>(op.cubic.value_or(op.usual_cubic()));
  if (op.antialias) attributes["antialias"] = int64_t{1};
  if (op.exclude_outside.value_or(op.antialias)) attributes["exclude_outside"] = int64_t{1};
  return attributes;
}

/// Resize's roi, which is absent unless the passes crop.
Name cropped_region(GraphBuilder& graph, const std::vector<Resampling>& passes) {
  if (passes.front().alignment != Alignment::tf_crop_and_resize) return "";
  std::vector<double> region{0, 0, 0, 0, 1, 1, 1, 1};
  for (const Resampling& pass : passes) {
    region[2 + pass.axis] = pass.crop_begin.value_or(0);
    region[6 + pass.axis] = pass.crop_end.value_or(1);
  }
  return graph.reals({8}, region);
}

/// Whether the factor, once in float32, may give a side that differs by a pixel. An operator that
/// was imported had its factor in float32 to begin with.
bool may_change_size(const Resampling& op) {
  const double inverse = 1 / op.factor;
  const auto narrow = static_cast<float>(op.factor);
  const bool is_safe =
      narrow == op.factor || (narrow > op.factor && inverse == std::round(inverse));
  return !is_safe && !op.alignment && op.filter != Filter::nearest;
}

/// A factor that may change the size is rounded up, and the pixel that it may add is cut off.
Name resize_by_factors(GraphBuilder& graph, const std::vector<Resampling>& passes, const Name& x) {
  std::vector<float> scales(4, 1);
  for (const Resampling& pass : passes) {
    float& scale = scales[2 + pass.axis];
    scale = static_cast<float>(pass.factor);
    if (may_change_size(pass)) scale = std::nextafter(scale, INFINITY);
  }
  const Name given = graph.constant(GraphBuilder::array_of(Tensor::from_values({4}, scales)));
  Name y = graph.add("Resize", {x, cropped_region(graph, passes), given},
                     resize_attributes(passes.front()));
  for (const Resampling& pass : passes) {
    if (!may_change_size(pass)) continue;
    const Name end = graph.reshape(resampled_size(graph, pass, x), {1});
    y = graph.add("Slice", {y, graph.integers({0}), end, graph.integers({2 + pass.axis})});
  }
  return y;
}

/// One node for one or two passes of the same kind.
Name resize_node(GraphBuilder& graph, const std::vector<Resampling>& passes, const Name& x) {
  const Resampling& kind = passes.front();
  if (kind.size == 0) return resize_by_factors(graph, passes, x);
  Names sizes{graph.sizes(x, 0, 2), graph.sizes(x, 2, 3), graph.sizes(x, 3)};
  for (const Resampling& pass : passes) sizes[1 + pass.axis] = graph.integers({pass.size});
  return graph.add("Resize", {x, cropped_region(graph, passes), "", graph.concat(sizes, 0)},
                   resize_attributes(kind));
}

Name write_resample(GraphBuilder& graph, const Resample& op, const Operands& x) {
  const Resample* rows = x[0].made_by<Resample>();
  const bool is_second_pass =
      rows && rows->axis == 0 && op.axis == 1 && rows->filter == op.filter &&
      rows->antialias == op.antialias && rows->alignment == op.alignment &&
      rows->rounding == op.rounding && rows->cubic == op.cubic &&
      rows->exclude_outside == op.exclude_outside && (rows->size > 0) == (op.size > 0);
  if (op.filter == Filter::area) {
    if (is_second_pass && rows->size == 1 && op.size == 1) {
      return graph.add("GlobalAveragePool", {x[0].sources[0]->name});
    }
    return average_cells(graph, op, x[0].name);
  }
  if (needs_exact_picks(op)) return pick_nearest(graph, op, x[0].name);
  if (is_second_pass && !needs_exact_picks(*rows)) {
    return resize_node(graph, {*rows, op}, x[0].sources[0]->name);
  }
  return resize_node(graph, {op}, x[0].name);
}

Name write_resize_to(GraphBuilder& graph, const ResizeTo& op, const Operands& x) {
  const Name& pictures = x[0].name;
  Names sizes{graph.sizes(pictures, 0, 2), graph.sizes(pictures, 2, 3), graph.sizes(pictures, 3)};
  sizes[1 + op.resampling.axis] = write_sizes(graph, op, x);
  return graph.add("Resize",
                   {pictures, cropped_region(graph, {op.resampling}), "", graph.concat(sizes, 0)},
                   resize_attributes(op.resampling));
}

}  // namespace

void add_resize_rules(Rules& rules) {
  rules.add<Resample>(write_resample);
  rules.add<ResizeTo>(write_resize_to);
}

}  // namespace convoy::detail::onnx::exporting
