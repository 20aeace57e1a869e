#include "onnx/export/rules.hpp"

#include "base/errors.hpp"

namespace convoy::detail::onnx::exporting {

Names Rules::write(GraphBuilder& graph, const Op& op, const Operands& operands) const {
  if (!rules_.contains(op.name())) fail("the operator '{}' cannot be exported", op.name());
  return rules_.at(op.name())(graph, op, operands);
}

Names Rules::names_in(const Operands& operands) {
  Names names;
  for (const Operand& operand : operands) names.push_back(operand.name);
  return names;
}

const Rules& all_rules() {
  static const Rules all = [] {
    Rules rules;
    for (const auto add :
         {add_elementwise_rules, add_array_rules, add_layer_rules, add_channel_rules,
          add_colour_rules, add_pooling_rules, add_quantization_rules, add_resize_rules,
          add_sized_rules, add_spatial_rules}) {
      add(rules);
    }
    return rules;
  }();
  return all;
}

}  // namespace convoy::detail::onnx::exporting
