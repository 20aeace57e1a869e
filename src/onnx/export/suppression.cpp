#include "onnx/export/suppression.hpp"

#include <numeric>

namespace convoy::detail::onnx::exporting {
namespace {

/// The places that bring a list into rising order. Equal keys keep theirs.
Name write_argsort(GraphBuilder& graph, const Name& keys) {
  return graph.add_pair("TopK", {keys, graph.sizes(keys)}, {{"largest", int64_t{0}}}).back();
}

/// [N, classes, P]: each point's score under its own class if it may be given, and elsewhere -1.
Name write_class_scores(GraphBuilder& graph, const Name& by_channel,
                        const std::vector<double>& thresholds) {
  const auto channel = [&](int64_t k) { return graph.slice(by_channel, 1, k, k + 1); };
  const int64_t classes = std::ssize(thresholds);
  std::vector<double> numbers(classes);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Name score = channel(4), label = channel(5);
  const Name threshold =
      graph.gather(graph.reals({classes}, thresholds), 0, graph.cast(label, DType::i64));
  Name is_given = graph.add("GreaterOrEqual", {score, threshold});
  for (const int64_t near : {0, 1})
    is_given = graph.add("And", {is_given, graph.add("Less", {channel(near), channel(near + 2)})});
  const Name is_own = graph.add("Equal", {label, graph.reals({classes, 1}, numbers)});
  return graph.add("Where", {graph.add("And", {is_given, is_own}), score, graph.real(-1)});
}

}  // namespace

Name write_suppression(GraphBuilder& graph, const Name& proposals, int64_t points,
                       const std::vector<double>& thresholds, double most_iou) {
  graph.enter("suppress");
  const Name by_channel = graph.add("Squeeze", {proposals, graph.integers({3})});
  const Name by_point = graph.transpose(by_channel, {0, 2, 1});
  // [boxes, 3] of sample, class and point. The operator expects y before x, which changes no IoU.
  const Name kept =
      graph.add("NonMaxSuppression",
                {graph.slice(by_point, 2, 0, 4), write_class_scores(graph, by_channel, thresholds),
                 graph.integers({points}), graph.reals({1}, {most_iou}), graph.reals({1}, {0})});

  // Boxes that score the same come in the order of their points.
  const auto column = [&](const Name& table, int64_t k) {
    return graph.gather(table, 1, graph.integer(k));
  };
  const Name each = graph.integer(points);
  Name places = graph.add("Add", {graph.add("Mul", {column(kept, 0), each}), column(kept, 2)});
  places = graph.gather(places, 0, write_argsort(graph, places));
  const Name samples = graph.to_real(graph.add("Div", {places, each}));
  const Name rows = graph.concat({graph.add("Unsqueeze", {samples, graph.integers({1})}),
                                  graph.gather(graph.reshape(by_point, {-1, 6}), 0, places)},
                                 1);
  // In float64, no digit of a score is lost beside its sample's number.
  const Name keys =
      graph.add("Sub", {graph.cast(samples, DType::f64), graph.cast(column(rows, 5), DType::f64)});
  return graph.gather(rows, 0, write_argsort(graph, keys));
}

}  // namespace convoy::detail::onnx::exporting
