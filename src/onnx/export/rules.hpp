// A rule writes one stored operator, in evaluation mode, as ONNX nodes. It may rely on its
// operands' ranks and channel counts, but reads batch and picture sizes when the graph runs.
#pragma once

#include <functional>

#include "graph/op.hpp"
#include "onnx/export/builder.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::exporting {

using Name = GraphBuilder::Name;
using Names = GraphBuilder::Names;
using Integers = GraphBuilder::Integers;
using NodeAttributes = GraphBuilder::NodeAttributes;

/// A value of the network.
struct Operand {
  Name name;
  /// For the example input.
  TensorType type;
  /// Where it comes from, so that a rule can join two operators into one node.
  const Op* maker = nullptr;
  std::vector<const Operand*> sources = {};
  bool has_one_reader = false;

  template <class Definition>
  [[nodiscard]] const Definition* made_by() const {
    return maker ? maker->as<Definition>() : nullptr;
  }
};
using Operands = std::vector<Operand>;

class Rules {
 public:
  /// `write` gives the name of the operator's first result, or those of its first two.
  template <class Definition, class Write>
  void add(Write write) {
    rules_[Definition::name] = [write](GraphBuilder& graph, const Op& op, const Operands& x) {
      return Names{write(graph, *op.as<Definition>(), x)};
    };
  }
  /// For an operator that is one ONNX node without attributes.
  template <class Definition>
  void add_twin(const char* twin) {
    add<Definition>([twin](GraphBuilder& graph, const Definition&, const Operands& x) {
      return graph.add(twin, names_in(x));
    });
  }

  Names write(GraphBuilder& graph, const Op& op, const Operands& operands) const;

  static Names names_in(const Operands& operands);

 private:
  std::map<std::string_view, std::function<Names(GraphBuilder&, const Op&, const Operands&)>>
      rules_;
};

const Rules& all_rules();

void add_elementwise_rules(Rules& rules);
void add_array_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_channel_rules(Rules& rules);
void add_colour_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_quantization_rules(Rules& rules);
void add_resize_rules(Rules& rules);
void add_sized_rules(Rules& rules);
void add_spatial_rules(Rules& rules);

// What several families share.

/// Multiplies each pixel's channels by a row-major matrix that has a column for each of them.
Name mix_channels(GraphBuilder& graph, const Name& x, const TensorType& type,
                  const std::vector<double>& matrix);

/// Pads both sides of the rows and of the columns with the opposite side.
Name wrap_around(GraphBuilder& graph, const Operand& x, int64_t rows, int64_t columns);

/// A list of the operator's sizes, worked out when the graph runs.
Name write_sizes(GraphBuilder& graph, const Sized& op, const Operands& x, DType dtype = DType::i64);

/// The cells of adaptive pooling along one axis, which becomes two: the cell, and the place in it.
struct Cells {
  /// Short cells repeat their last pixel.
  Name pixels;
  /// [cells, places]: false for those repeats.
  Name is_own;
};
Cells cut_into_cells(GraphBuilder& graph, const Name& x, int64_t axis, const Name& count);

}  // namespace convoy::detail::onnx::exporting
