#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/op.hpp"

namespace convoy::detail {

using ValueId = int32_t;
using ValueIds = std::vector<ValueId>;

struct CONVOY_EXPORT Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  /// The layer that it came from, for messages and profiles.
  std::string layer;

  /// "conv2d at stem.conv"
  [[nodiscard]] std::string label() const;
  /// Its inputs, and then its outputs.
  [[nodiscard]] ValueIds values() const;
};

CONVOY_EXPORT std::string label_of(std::string_view op, std::string_view layer);

/// Where a value lies that has no memory of its own, but is some channels of a larger picture.
struct Embedding {
  ValueId whole;
  int64_t first_channel;
};

/// Typed values and the nodes that compute them, in an order in which they can run.
///
/// Each value is defined once. A node that overwrites an operand defines a new value in the
/// operand's memory, so whatever reads the new contents has an edge to that node.
class CONVOY_EXPORT Graph {
 public:
  ValueId add_input(TensorType type);
  /// Runs the shape rule, whose errors gain the operator's and the layer's names.
  ValueIds add(const Op& op, const ValueIds& inputs, std::string_view layer = {});
  void add_output(ValueId value) { outputs_.push_back(value); }
  void replace_output(size_t index, ValueId value) { outputs_.at(index) = value; }
  /// Gives the part the whole's strides. If the whole is embedded too, that must have come first.
  void embed(ValueId part, Embedding place);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const ValueIds& inputs() const { return inputs_; }
  [[nodiscard]] const ValueIds& outputs() const { return outputs_; }
  [[nodiscard]] size_t value_count() const { return types_.size(); }
  [[nodiscard]] const TensorType& type(ValueId value) const { return types_.at(value); }
  [[nodiscard]] Types types(const ValueIds& values) const;
  /// Null for an input of the graph.
  [[nodiscard]] const Node* producer(ValueId value) const;
  /// By part. No whole here is itself a part.
  [[nodiscard]] const std::map<ValueId, Embedding>& embeddings() const { return embeddings_; }

 private:
  ValueId add_value(TensorType type, int32_t producer);

  Types types_;
  std::vector<int32_t> producers_;
  std::vector<Node> nodes_;
  ValueIds inputs_;
  ValueIds outputs_;
  std::map<ValueId, Embedding> embeddings_;
};

/// One line for each node.
CONVOY_EXPORT std::string to_string(const Graph& graph);

}  // namespace convoy::detail
