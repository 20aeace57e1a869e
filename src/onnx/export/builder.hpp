// Puts an ONNX graph together, node by node.
#pragma once

#include <limits>

#include "onnx/file.hpp"

namespace convoy::detail::onnx {

class GraphBuilder {
 public:
  /// Of a tensor in the graph.
  using Name = std::string;
  using Names = std::vector<Name>;
  using Integers = std::vector<int64_t>;
  using NodeAttributes = decltype(Node::attributes);

  static constexpr int64_t opset = 19;
  static constexpr int64_t open_end = std::numeric_limits<int64_t>::max();

  static ElementType element_type(DType dtype);
  static Array array_of(const Tensor& tensor);

  GraphBuilder();

  /// Later nodes are named for this layer, and its real numbers have this type.
  void enter(std::string layer, DType reals = DType::f32);

  Name add(std::string op, Names inputs, NodeAttributes attributes = {});
  /// The same for a node with a second result, which is dropped if nothing reads it.
  Names add_pair(std::string op, Names inputs, NodeAttributes attributes);
  /// Gives the node that makes `result` one more input.
  void extend(const Name& result, const Name& input);
  /// Makes a tensor known under one of the fixed names.
  Name publish(const Name& value, const Name& name);

  /// An initializer. What is not learnt is a Constant node instead, so that nobody trains it.
  Name weight(const std::string& name, const Tensor& tensor);
  [[nodiscard]] bool is_weight(const Name& name) const { return file_.initializers.contains(name); }
  /// Of a weight of uint8: another, of int8, whose numbers are 128 less.
  Name signed_copy(const Name& weight);
  Name constant(Array array);
  Name reals(const Shape& shape, const std::vector<double>& values);
  Name real(double value) { return reals({}, {value}); }
  Name integers(const Integers& values);
  Name integer(int64_t value);

  Name cast(const Name& x, DType dtype);
  Name to_real(const Name& x) { return cast(x, reals_); }
  Name reshape(const Name& x, const Integers& shape);
  Name transpose(const Name& x, const Integers& order);
  Name slice(const Name& x, int64_t axis, int64_t begin, int64_t end);
  Name gather(const Name& x, int64_t axis, const Name& indices);
  Name concat(Names parts, int64_t axis);
  /// `op` is one of the Reduce family. No axes means all.
  Name reduce(std::string op, const Name& x, const Integers& axes, bool keep_axes);
  /// x * scale + shift
  Name line(Name x, double scale, double shift);
  Name filled(const Name& shape, double value);

  // Sizes as they are when the graph runs.
  /// Those of the axes from `begin` to before `end`, as a list.
  Name sizes(const Name& x, int64_t begin = 0, int64_t end = open_end);
  /// That of one axis, as a scalar.
  Name size(const Name& x, int64_t axis);
  /// The whole numbers below a scalar.
  Name count_to(const Name& limit);

  /// The file, without whatever the output does not depend on.
  File finish(Port input, Port output) &&;

 private:
  Name unused_name(const std::string& wanted);
  [[nodiscard]] Array real_array(const Shape& shape, const std::vector<double>& values) const;

  File file_;
  std::string layer_;
  DType reals_ = DType::f32;
  /// How often each name has been asked for.
  std::map<std::string, int64_t> requests_;
};

}  // namespace convoy::detail::onnx
