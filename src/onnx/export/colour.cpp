// sRGB and CIELAB, step for step as in ops/colour.hpp.
#include "ops/colour.hpp"
#include "onnx/export/rules.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// From the cube roots of X, Y and Z to (L + 16) / 100, a / 100 and b / 100.
constexpr ColourMatrix roots_to_lab{{{0, 1.16, 0}, {5, -5, 0}, {0, 2, -2}}};
constexpr double lightness_shift = 0.16;
constexpr double lab_knee = 6.0 / 29;

Name mix_colours(GraphBuilder& graph, const Name& x, const TensorType& type,
                 const ColourMatrix& matrix) {
  std::vector<double> entries;
  for (const auto& row : matrix) entries.insert(entries.end(), row.begin(), row.end());
  return mix_channels(graph, x, type, entries);
}

Name shift_lightness(GraphBuilder& graph, const Name& lab, const TensorType& type, double shift) {
  Shape shape(type.rank() - 1, 1);
  shape[0] = 3;
  return graph.add("Add", {lab, graph.reals(shape, {shift, 0, 0})});
}

/// `toe` up to the knee, and `curve(x)` beyond. The curve never sees less, so no root gives NaN.
Name join_at_knee(GraphBuilder& graph, const Name& x, double knee, const Name& toe,
                  const auto& curve) {
  const Name edge = graph.real(knee);
  return graph.add("Where",
                   {graph.add("Greater", {x, edge}), curve(graph.add("Max", {x, edge})), toe});
}

Name raise_to(GraphBuilder& graph, const Name& x, double exponent) {
  return graph.add("Pow", {x, graph.real(exponent)});
}

Name write_rgb_to_lab(GraphBuilder& graph, const ColourMap<RgbToLab>&, const Operands& x) {
  const Name& rgb = x[0].name;
  const TensorType& type = x[0].type;
  const Name linear =
      join_at_knee(graph, rgb, srgb_knee, graph.line(rgb, 1 / 12.92, 0), [&](const Name& level) {
        return raise_to(graph, graph.line(level, 1 / 1.055, 0.055 / 1.055), 2.4);
      });
  const Name xyz = mix_colours(graph, linear, type, rgb_to_xyz_matrix());
  const Name roots = join_at_knee(
      graph, xyz, lab_knee * lab_knee * lab_knee, graph.line(xyz, lab_toe_slope, lab_toe_shift),
      [&](const Name& level) { return raise_to(graph, level, 1.0 / 3); });
  return shift_lightness(graph, mix_colours(graph, roots, type, roots_to_lab), type,
                         -lightness_shift);
}

Name write_lab_to_rgb(GraphBuilder& graph, const ColourMap<LabToRgb>&, const Operands& x) {
  const TensorType& type = x[0].type;
  const Name roots = mix_colours(graph, shift_lightness(graph, x[0].name, type, lightness_shift),
                                 type, inverse_of(roots_to_lab));
  const Name xyz = join_at_knee(
      graph, roots, lab_knee, graph.line(roots, 1 / lab_toe_slope, -lab_toe_shift / lab_toe_slope),
      [&](const Name& root) { return raise_to(graph, root, 3); });
  const Name linear = mix_colours(graph, xyz, type, inverse_of(rgb_to_xyz_matrix()));
  const Name rgb = join_at_knee(graph, linear, srgb_knee / 12.92, graph.line(linear, 12.92, 0),
                                [&](const Name& level) {
                                  return graph.line(raise_to(graph, level, 1 / 2.4), 1.055, -0.055);
                                });
  return graph.add("Clip", {rgb, graph.real(0), graph.real(1)});
}

}  // namespace

void add_colour_rules(Rules& rules) {
  // Exported pixels are floats already, so only the mean and the deviation are left to apply.
  rules.add<NormalizePixels>([](GraphBuilder& graph, const NormalizePixels&, const Operands& x) {
    const auto by_channel = [&](const Operand& row) { return graph.reshape(row.name, {-1, 1, 1}); };
    return graph.add("Div", {graph.add("Sub", {x[0].name, by_channel(x[1])}), by_channel(x[2])});
  });
  rules.add<ColourMap<RgbToLab>>(write_rgb_to_lab);
  rules.add<ColourMap<LabToRgb>>(write_lab_to_rgb);
}

}  // namespace convoy::detail::onnx::exporting
