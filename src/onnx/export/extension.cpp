#include "onnx/export/extension.hpp"

#include "nn/analysis/footprint.hpp"
#include "nn/module_state.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// The lengths along an axis that the network does not take. Beyond the first period they repeat,
/// so `period + r` stands for all longer ones with that remainder.
Integers refused_lengths(Network& network, const TensorType& example, int64_t scale, int64_t period,
                         int axis) {
  const Size2 usual{round_up(example.dim(2), period), round_up(example.dim(3), period)};
  const auto takes = [&](int64_t length) {
    Size2 size = usual;
    size.at(axis) = length;
    return result_size_for(network, example.dim(1), size, device_holding(network)) ==
           Size2{size[0] * scale, size[1] * scale};
  };
  if (!takes(usual.at(axis))) return {};
  // A network that resizes to its own values' sizes has a long period, and takes every length.
  constexpr int64_t convincing = 64;
  Integers refused;
  for (int64_t rest = 1; rest < period; ++rest) {
    if (rest > convincing && refused.empty()) return {};
    if (!takes(usual.at(axis) + rest)) refused.push_back(period + rest);
  }
  for (int64_t length = 1; length < period; ++length) {
    if (!takes(length)) refused.push_back(length);
  }
  return refused;
}

/// How much to add to a length, as a list of one.
Name write_shortfall(GraphBuilder& graph, const Name& length, int64_t period,
                     const Integers& refused) {
  const Name whole = graph.integers({period});
  const Name rest = graph.add("Mod", {length, whole});
  Name shortfall = graph.add("Mod", {graph.add("Sub", {whole, rest}), whole});
  if (std::ssize(refused) == 2 * (period - 1)) return shortfall;
  const Name reduced = graph.add("Min", {length, graph.add("Add", {whole, rest})});
  const Name matches =
      graph.cast(graph.add("Equal", {reduced, graph.integers(refused)}), DType::i64);
  return graph.add("Mul", {shortfall, graph.reduce("ReduceSum", matches, {}, true)});
}

}  // namespace

Name write_extension(GraphBuilder& graph, const Name& pictures, Network& network,
                     const TensorType& example, int64_t scale) {
  // Only strides that resizings undo multiply to more.
  constexpr int64_t longest_period = 1024;
  const int64_t period = footprint_of(network).period;
  if (period <= 1 || period > longest_period) return pictures;
  const std::array refused{refused_lengths(network, example, scale, period, 0),
                           refused_lengths(network, example, scale, period, 1)};
  if (refused[0].empty() && refused[1].empty()) return pictures;

  graph.enter("extend");
  Names pads{graph.integers(Integers(6, 0))};
  for (const int axis : {0, 1}) {
    pads.push_back(refused.at(axis).empty()
                       ? graph.integers({0})
                       : write_shortfall(graph, graph.sizes(pictures, 2 + axis, 3 + axis), period,
                                         refused.at(axis)));
  }
  return graph.add("Pad", {pictures, graph.concat(pads, 0)}, {{"mode", "edge"}});
}

Name write_trimming(GraphBuilder& graph, const Name& result, const Name& pictures, int64_t scale) {
  graph.enter("trim");
  const Name ends = graph.add("Mul", {graph.sizes(pictures, 2), graph.integer(scale)});
  return graph.add("Slice", {result, graph.integers({0, 0}), ends, graph.integers({2, 3})});
}

}  // namespace convoy::detail::onnx::exporting
