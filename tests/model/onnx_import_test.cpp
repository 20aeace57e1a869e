// What the rest of the library relies on in an imported network. The values of its operators are
// tested in tests/cli/test_onnx_import.py.
#include "graph/trace.hpp"
#include "nn/analysis/footprint.hpp"
#include "onnx/export/builder.hpp"
#include "onnx/import/import.hpp"
#include "ops/indexing.hpp"
#include "ops/sized.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using detail::Network;
using OnnxNodes = std::vector<detail::onnx::Node>;

/// The nodes between two tensors of a graph from x, with some weights to choose from.
Network imported(OnnxNodes nodes, const detail::onnx::Ends& ends = {"x", "y"}) {
  const auto weights = [](const Shape& shape) {
    return detail::onnx::GraphBuilder::array_of(randn(shape));
  };
  const detail::onnx::File file{
      .opset = 19,
      .inputs = {{"x"}},
      .initializers = {{"filters", weights({3, 3, 3, 3})},
                       {"fc.weight", weights({2, 3})},
                       {"scales", detail::onnx::GraphBuilder::array_of(
                                      Tensor::from_values({4}, {1, 1, 2, 2}))}},
      .nodes = std::move(nodes)};
  return detail::onnx::import_network(file, ends, {DType::f32, {1, 3, 8, 8}}, Device::cpu());
}

TEST(OnnxImport, TakesOnlyTheNodesBetweenItsEnds) {
  const OnnxNodes nodes{{"Cos", {"x"}, {"a"}},
                        {"Relu", {"a"}, {"b"}},
                        {"Sin", {"b"}, {"c"}},
                        {"Add", {"x", "c"}, {"y"}}};
  const Network middle = imported(nodes, {"a", "b"});
  ASSERT_EQ(middle.nodes().size(), 1);
  EXPECT_EQ(middle.nodes().front().op.name(), "relu");
  EXPECT_ERROR(imported(nodes, {"c", "y"}), "'y' needs 'x', which does not follow from 'c'");
}

TEST(OnnxImport, NamesLayersSoThatTheyCanBeFrozen) {
  Network network = imported({{"Conv", {"x", "filters"}, {"a"}, {}, "/layer1/layer1.0/conv1/Conv"},
                              {"GlobalMaxPool", {"a"}, {"b"}, {}, "/pool/GlobalMaxPool"},
                              {"Flatten", {"b"}, {"c"}},
                              {"Gemm", {"c", "fc.weight"}, {"d"}, {{"transB", int64_t{1}}}},
                              {"Softmax", {"d"}, {"y"}}});
  network.expose_logits();
  std::vector<std::string> layers;
  for (const Network::Node& node : network.nodes()) layers.push_back(node.layer);
  EXPECT_THAT(layers, testing::ElementsAre("layer1.0.conv1", "pool", "pool", "fc"));
  network.freeze_through("layer1");
  EXPECT_THAT(network.parameters(),
              testing::ElementsAre(testing::Field(&nn::NamedTensor::name, "fc.weight")));
}

TEST(OnnxImport, SharesFiltersThatTwoNodesRead) {
  const Network network =
      imported({{"Conv", {"x", "filters"}, {"a"}}, {"Conv", {"a", "filters"}, {"y"}}});
  EXPECT_THAT(network.trainable(), testing::ElementsAre("filters"));
}

TEST(OnnxImport, IsLocalUnlessAnOperatorMeasuresThePicture) {
  const auto is_local = [](const std::string& alignment) {
    const Network network = imported(
        {{"Erf", {"x"}, {"a"}},
         {"Max", {"a", "x"}, {"b"}},
         {"Resize", {"b", "", "scales"}, {"y"}, {{"coordinate_transformation_mode", alignment}}}});
    return detail::footprint_of(network).reach.has_value();
  };
  EXPECT_TRUE(is_local("asymmetric"));
  EXPECT_FALSE(is_local("align_corners"));
}

TEST(OnnxImport, ItsOperatorsRefuseBadFormulasAndPositions) {
  const Tensor x = randn({2, 3});
  const auto reshaped_by = [&](const std::string& formula) {
    return detail::apply_op(detail::ReshapeTo{{{formula}}}, x);
  };
  EXPECT_EQ(reshaped_by("@0.0 @0.1 *").shape(), Shape{6});
  for (const char* formula : {"", "floor", "6 *", "2 3", "* 2 3"})
    EXPECT_ERROR(reshaped_by(formula), "does not give one number");
  EXPECT_ERROR(reshaped_by("@0"), "means nothing");
  EXPECT_ERROR(reshaped_by("@1.0"), "no operand has the size @1.0");
  EXPECT_ERROR(reshaped_by("0 0 /"), "not a number");
  EXPECT_ERROR(
      detail::apply_op(detail::Take{1}, x, Tensor::from_values<int64_t>({1}, {3})).to_values(),
      "index");
}

}  // namespace
}  // namespace convoy::test
