// One node, as the rule that translates it sees it.
#pragma once

#include <optional>

#include "convoy/error.hpp"
#include "convoy/module.hpp"
#include "onnx/import/value.hpp"

namespace convoy::detail::onnx::importing {

/// The tensors that become a network's state, under names that differ.
class State {
 public:
  enum class Role : uint8_t { parameter, buffer };
  struct Entry {
    nn::NamedTensor named;
    Role role;
  };

  void add(const std::string& name, const Tensor& tensor, Role role);
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// The filters and matrices by the name that nodes read them under, and whether they were
  /// transposed. Nodes that share one of these share a parameter. Vectors are never shared, since
  /// exporters merge those that happen to be equal, such as a bias and a running mean of zeros.
  std::map<std::pair<std::string, bool>, Tensor> shared;

 private:
  std::vector<Entry> entries_;
  std::map<std::string, int64_t> uses_;
};

/// A refusal that only the data can settle.
struct Check {
  /// Not 0 for each element at fault.
  Tensor faults;
  std::string complaint;
};

/// What the nodes of one graph are translated for.
struct Target {
  Device device;
  /// What the file's float64 is computed in. Integers are computed in f64, and the rest in f32.
  DType doubles = DType::f64;
  /// Null when the graph only runs. A network, unlike that, has a mode of its own.
  State* network = nullptr;
  /// Whether the file has a batch size built in, which the network is to be free of.
  bool frees_batch = false;
  /// Null for a network. A graph that only runs looks at them after each run.
  std::vector<Check>* checks = nullptr;

  [[nodiscard]] DType dtype_for(ElementType type) const;
  [[nodiscard]] Tensor tensor_of(const Value& value) const;
  /// The same for an output of the graph, whose integers are integers again.
  [[nodiscard]] Tensor result_of(const Value& value) const;
  /// A scalar in f64.
  [[nodiscard]] Tensor scalar_of(const Size& size) const;
};

/// Whether the name ends as those of trained tensors do, in "weight", "bias" and the like.
bool is_named_as_weight(std::string_view name);

/// A node needs a size, a scale or the like, which is known only once the plan runs.
class LateSetting : public Error {
 public:
  using Error::Error;
};

/// Every function throws for what is absent or of the wrong kind.
class Step {
 public:
  Step(const Node& node, Values inputs, int64_t opset, const Target& target)
      : node(node), opset(opset), target(target), inputs_(std::move(inputs)) {}

  const Node& node;
  const int64_t opset;
  const Target& target;

  [[nodiscard]] const Values& inputs() const { return inputs_; }
  [[nodiscard]] bool has(size_t index) const;
  [[nodiscard]] const Value& input(size_t index = 0) const;
  [[nodiscard]] bool wants_output(size_t index) const;

  [[nodiscard]] Tensor tensor(size_t index = 0) const { return target.tensor_of(input(index)); }
  /// Of the first input.
  void require_floats() const;
  [[nodiscard]] Tensor floats() const;
  /// The first input, which must be [N, C, H, W].
  [[nodiscard]] Tensor pictures() const;

  /// An input that trains, if it is a constant. A matrix may be held as its transpose.
  [[nodiscard]] Tensor weight(size_t index, bool transposed = false) const;
  [[nodiscard]] Tensor weight(const Value& value) const;
  /// Undefined if it is absent.
  [[nodiscard]] Tensor optional_weight(size_t index) const;
  [[nodiscard]] Tensor buffer(size_t index) const;
  /// An operand of arithmetic, which trains only if its name says so.
  [[nodiscard]] Tensor operand(const Value& value) const;

  // Inputs that settle shapes or settings, which cannot depend on the data.

  [[nodiscard]] Sizes sizes(size_t index) const;
  [[nodiscard]] std::vector<double> constants(size_t index) const;
  [[nodiscard]] Size scalar(size_t index) const;

  // Attributes.

  [[nodiscard]] bool has(std::string_view key) const { return node.attributes.contains(key); }
  [[nodiscard]] int64_t integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  [[nodiscard]] bool flag(std::string_view key, bool fallback = false) const;
  [[nodiscard]] double number(std::string_view key, double fallback) const;
  [[nodiscard]] std::string text(std::string_view key, const std::string& fallback) const;
  [[nodiscard]] Shape integers(std::string_view key, const Shape& fallback = {}) const;
  /// Null if it is absent.
  template <class T>
  [[nodiscard]] const T* attribute(std::string_view key) const {
    const auto found = node.attributes.find(key);
    if (found == node.attributes.end()) return nullptr;
    if (!std::holds_alternative<T>(found->second)) refuse_attribute(key);
    return &std::get<T>(found->second);
  }

  // What is an attribute in early opsets and an input in later ones. A list is empty if absent.

  [[nodiscard]] Sizes sizes(std::string_view key, size_t index) const;
  [[nodiscard]] Shape integers_or_input(std::string_view key, size_t index) const;
  [[nodiscard]] double number_or_input(std::string_view key, size_t index, double fallback) const;

 private:
  [[noreturn]] static void refuse_attribute(std::string_view key);
  [[nodiscard]] Tensor held(const Value& value, State::Role role) const;

  Values inputs_;
};

/// From 0 to below the rank, for an axis that may count from the end.
size_t axis_within(int64_t axis, int64_t rank);

}  // namespace convoy::detail::onnx::importing
