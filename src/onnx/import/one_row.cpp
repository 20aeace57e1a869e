// Convolution and pooling in 1-D, as those of pictures that are one row high.
#include "base/errors.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// The node with a number for the row in each attribute that has one for the columns.
Node with_row_attributes(const Step& step) {
  Node node = step.node;
  for (const auto& [key, of_row] : {std::pair{"kernel_shape", 1},
                                    {"strides", 1},
                                    {"dilations", 1},
                                    {"output_shape", 1},
                                    {"output_padding", 0}}) {
    if (!step.has(key)) continue;
    const Shape numbers = step.integers(key);
    if (numbers.size() != 1)
      fail("its attribute '{}' must have one number, not {}", key, numbers.size());
    node.attributes[key] = Shape{of_row, numbers[0]};
  }
  if (step.has("pads")) {
    const Shape pads = step.integers("pads");
    if (pads.size() != 2) fail("its attribute 'pads' must have two numbers, not {}", pads.size());
    node.attributes["pads"] = Shape{0, pads[0], 0, pads[1]};
  }
  return node;
}

Sizes with_row(Sizes sizes) {
  sizes.insert(sizes.begin() + 2, 1);
  return sizes;
}

/// The data, the filters and the indices have three axes. MaxUnpool also takes a list of sizes.
Values with_row_inputs(const Step& step) {
  Values inputs = step.inputs();
  for (Value& input : inputs) {
    if (input.rank() == 3) input = reshaped(input, with_row(input.sizes()));
  }
  if (step.node.op == "MaxUnpool" && step.has(2)) {
    const Sizes sizes = step.sizes(2);
    if (sizes.size() != 3) fail("its output_shape has {} sizes, not 3", sizes.size());
    inputs[2] = {ElementType::i64, {4}, with_row(sizes)};
  }
  return inputs;
}

}  // namespace

Rule also_in_one_dimension(Rule rule) {
  rule.translate = [in_two = rule.translate](const Step& step) {
    const int64_t rank = step.input().rank();
    if (rank == 4) return in_two(step);
    if (rank != 3) {
      fail("it is supported only in 1-D and 2-D, and its input has the shape {}",
           to_string(step.input().shape()));
    }
    if (step.has(1) && step.input(1).rank() != 3)
      fail("its input '{}' must have three axes, as the data has", step.node.inputs[1]);
    const Node node = with_row_attributes(step);
    Values results = in_two(Step(node, with_row_inputs(step), step.opset, step.target));
    for (Value& result : results) {
      const Sizes sizes = result.sizes();
      result = reshaped(result, {sizes[0], sizes[1], sizes[3]});
    }
    return results;
  };
  return rule;
}

}  // namespace convoy::detail::onnx::importing
