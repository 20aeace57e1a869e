// Products, convolutions and normalizations.
#include "onnx/export/rules.hpp"
#include "ops/batch_norm.hpp"
#include "ops/conv.hpp"
#include "ops/encoding.hpp"
#include "ops/linear.hpp"
#include "ops/local.hpp"
#include "ops/normalization.hpp"
#include "ops/response_norm.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

Name write_matmul(GraphBuilder& graph, const Matmul& op, const Operands& x) {
  return graph.add("Gemm", Rules::names_in(x),
                   {{"transA", int64_t{op.transpose_a}}, {"transB", int64_t{op.transpose_b}}});
}

Name write_batched_matmul(GraphBuilder& graph, const BatchedMatmul&, const Operands& x) {
  return graph.add("MatMul", Rules::names_in(x));
}

NodeAttributes convolution_attributes(const Convolution& op, const TensorType& weight) {
  const auto& [stride, padding, dilation] = op.window;
  return {{"kernel_shape", Integers{weight.dim(2), weight.dim(3)}},
          {"strides", Integers{stride[0], stride[1]}},
          {"pads", Integers{padding[0], padding[1], padding[0], padding[1]}},
          {"dilations", Integers{dilation[0], dilation[1]}},
          {"group", op.groups}};
}

Name write_conv(GraphBuilder& graph, const Conv2d& op, const Operands& x) {
  return graph.add("Conv", Rules::names_in(x), convolution_attributes(op, x[1].type));
}

Name write_conv_transpose(GraphBuilder& graph, const ConvTranspose2d& op, const Operands& x) {
  NodeAttributes attributes = convolution_attributes(op, x[1].type);
  attributes["output_padding"] = Integers{op.output_padding[0], op.output_padding[1]};
  return graph.add("ConvTranspose", Rules::names_in(x), std::move(attributes));
}

Name write_bias(GraphBuilder& graph, const BiasAdd&, const Operands& x) {
  const Operand& y = x[0];
  const Name& bias = x[1].name;
  const bool takes_bias =
      y.made_by<Conv2d>() || y.made_by<ConvTranspose2d>() || y.made_by<Matmul>();
  if (takes_bias && y.has_one_reader && graph.is_weight(bias)) {
    graph.extend(y.name, bias);
    return y.name;
  }
  return graph.add("Add", {y.name, y.type.rank() == 4 ? graph.reshape(bias, {-1, 1, 1}) : bias});
}

/// Each pixel's patch [R, S, C] times that pixel's filters [K, R, S, C].
Name write_locally_connected(GraphBuilder& graph, const LocallyConnected&, const Operands& x) {
  const TensorType& weight = x[1].type;
  const Name padded = wrap_around(graph, x[0], weight.dim(3) / 2, weight.dim(4) / 2);
  Names taps;
  for (int64_t r = 0; r < weight.dim(3); ++r) {
    const Name rows = graph.slice(padded, 2, r, r + weight.dim(0));
    for (int64_t s = 0; s < weight.dim(4); ++s) {
      taps.push_back(graph.slice(rows, 3, s, s + weight.dim(1)));
    }
  }
  const Name patches =
      graph.reshape(graph.transpose(graph.concat(taps, 1), {0, 2, 3, 1}), {0, 0, 0, 1, -1});
  const Name products = graph.add("Mul", {patches, graph.reshape(x[1].name, {0, 0, 0, -1})});
  return graph.transpose(graph.reduce("ReduceSum", products, {4}, false), {0, 3, 1, 2});
}

Name write_batch_norm(GraphBuilder& graph, const BatchNorm& op, const Operands& x) {
  // ONNX's momentum is the share that the running statistics keep.
  return graph.add("BatchNormalization", Rules::names_in(x),
                   {{"epsilon", static_cast<float>(op.epsilon)},
                    {"momentum", static_cast<float>(1 - op.momentum)}});
}

/// Opset 18's GroupNormalization is deprecated, and its successor came with opset 21.
Name write_group_norm(GraphBuilder& graph, const GroupNorm& op, const Operands& x) {
  const Name normalized = graph.add("InstanceNormalization",
                                    {graph.reshape(x[0].name, {0, op.groups, -1}),
                                     graph.reals({op.groups}, std::vector(op.groups, 1.0)),
                                     graph.reals({op.groups}, std::vector(op.groups, 0.0))},
                                    {{"epsilon", static_cast<float>(op.epsilon)}});
  Name y = graph.add("Reshape", {normalized, graph.sizes(x[0].name)});
  Shape along_channels(x[0].type.rank() - 1, 1);
  along_channels[0] = -1;
  for (size_t i = 1; i < x.size(); ++i)
    y = graph.add(i == 1 ? "Mul" : "Add", {y, graph.reshape(x[i].name, along_channels)});
  return y;
}

Name write_softmax(GraphBuilder& graph, const Softmax& op, const Operands& x) {
  return graph.add(op.logarithm ? "LogSoftmax" : "Softmax", {x[0].name}, {{"axis", op.axis}});
}

/// The definition itself, with the windows as a band matrix.
Name spell_out_response_norm(GraphBuilder& graph, const ResponseNorm& op, const Operand& x) {
  const int64_t channels = x.type.dim(1);
  std::vector<double> band(channels * channels);
  for (int64_t c = 0; c < channels; ++c) {
    const Range window = op.around(c, channels / op.partitions);
    for (int64_t k = window.begin; k < window.end; ++k) band[c * channels + k] = op.alpha;
  }
  const Name sums = mix_channels(graph, graph.add("Mul", {x.name, x.name}), x.type, band);
  const Name gains = graph.add("Pow", {graph.line(sums, 1, op.kappa), graph.real(-op.beta)});
  return graph.add("Mul", {x.name, gains});
}

Name write_response_norm(GraphBuilder& graph, const ResponseNorm& op, const Operands& x) {
  const bool runtimes_take_it = x[0].type.rank() == 4 && op.alpha > 0 && op.beta > 0;
  if (!runtimes_take_it) return spell_out_response_norm(graph, op, x[0]);
  // LRN divides alpha by the size, and knows no partitions.
  const NodeAttributes attributes{{"size", op.size},
                                  {"alpha", static_cast<float>(op.alpha * op.size)},
                                  {"beta", static_cast<float>(op.beta)},
                                  {"bias", static_cast<float>(op.kappa)}};
  if (op.partitions == 1) return graph.add("LRN", {x[0].name}, attributes);
  const int64_t width = x[0].type.dim(1) / op.partitions;
  Names parts;
  for (int64_t part = 0; part < op.partitions; ++part) {
    const Name channels = graph.slice(x[0].name, 1, part * width, (part + 1) * width);
    parts.push_back(graph.add("LRN", {channels}, attributes));
  }
  return graph.concat(parts, 1);
}

Name write_encoding(GraphBuilder& graph, const Encode&, const Operands& x) {
  const Name columns = x[0].type.rank() == 4 ? graph.reshape(x[0].name, {0, 0, -1}) : x[0].name;
  const Name &codewords = x[1].name, &scale = x[2].name;
  const auto squares = [&](const Name& values) {
    return graph.reduce("ReduceSumSquare", values, {1}, true);
  };
  const Name products = graph.line(graph.add("MatMul", {codewords, columns}), -2, 0);
  const Name distances =
      graph.add("Add", {squares(columns), graph.add("Add", {products, squares(codewords)})});
  const Name shares =
      graph.add("Softmax", {graph.add("Mul", {distances, graph.reshape(scale, {-1, 1})})},
                {{"axis", int64_t{1}}});
  const Name sums = graph.add("MatMul", {shares, graph.transpose(columns, {0, 2, 1})});
  return graph.add(
      "Sub", {sums, graph.add("Mul", {graph.reduce("ReduceSum", shares, {2}, true), codewords})});
}

}  // namespace

Name mix_channels(GraphBuilder& graph, const Name& x, const TensorType& type,
                  const std::vector<double>& matrix) {
  const int64_t columns = type.dim(1);
  const int64_t rows = std::ssize(matrix) / columns;
  if (type.rank() == 4) return graph.add("Conv", {x, graph.reals({rows, columns, 1, 1}, matrix)});
  if (type.rank() == 3) return graph.add("MatMul", {graph.reals({rows, columns}, matrix), x});
  return graph.add("Gemm", {x, graph.reals({rows, columns}, matrix)}, {{"transB", int64_t{1}}});
}

void add_layer_rules(Rules& rules) {
  rules.add<Encode>(write_encoding);
  rules.add<Matmul>(write_matmul);
  rules.add<BatchedMatmul>(write_batched_matmul);
  rules.add<Conv2d>(write_conv);
  rules.add<ConvTranspose2d>(write_conv_transpose);
  rules.add<BiasAdd>(write_bias);
  rules.add<LocallyConnected>(write_locally_connected);
  rules.add<BatchNorm>(write_batch_norm);
  rules.add<GroupNorm>(write_group_norm);
  rules.add<Softmax>(write_softmax);
  rules.add<ResponseNorm>(write_response_norm);
}

}  // namespace convoy::detail::onnx::exporting
