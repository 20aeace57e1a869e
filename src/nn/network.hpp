#pragma once

#include <map>
#include <string>
#include <vector>

#include "convoy/module.hpp"
#include "graph/graph.hpp"

namespace convoy::detail {

/// A module as data: operators joined by named values, with no batch or picture size in it.
/// It is what a model file stores, whichever front end made it.
class CONVOY_EXPORT Network final : public nn::Module {
 public:
  struct Node {
    Op op;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::string layer;
  };

  /// One operand of a node.
  struct Branch {
    size_t node, operand;
  };

  /// Makes a network's result from a module's input and output.
  using Finish = std::function<Tensor(const Tensor& x, const Tensor& y)>;

  /// The name of the network's input.
  static constexpr std::string_view input = "%input";

  /// Throws if a node reads a value that nothing before it defines.
  Network(std::vector<Node> nodes, std::string output, const nn::NamedTensors& state,
          const std::vector<std::string>& trainable);

  /// What the module does to an input of this type, in evaluation mode. The two share their
  /// tensors.
  static Network record(nn::Module& module, const TensorType& example, Device device,
                        const Finish& finish = {});

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::string& output() const { return output_; }
  /// The parameters' names, whether or not they are frozen.
  [[nodiscard]] const std::vector<std::string>& trainable() const { return trainable_; }

  /// The elements of all the parameters that train, and of the weights that are levels.
  [[nodiscard]] int64_t count_weights() const;

  /// The name of the last value that a layer or its parts make. Throws if there is none.
  [[nodiscard]] const std::string& result_of(std::string_view layer) const;
  /// The output, and then these values. Only inside a trace.
  Tensors forward_with(const Tensor& x, const std::vector<std::string>& values);

  /// The output, with these tensors in place of its own of their names. Only inside a trace.
  Tensor forward_using(const Tensor& x, const nn::NamedTensors& stand_ins);

  /// Runs the shape rules alone, and gives the type of each node's first result.
  Types infer(const TensorType& example, Device device);
  TensorType infer_output(const TensorType& example, Device device);
  TensorType infer_value(const TensorType& example, Device device, const std::string& value);
  /// The nodes with their types. The graph's first input is the network's, and the rest its state.
  Graph graph_for(const TensorType& example, Device device);

  /// Has each sample of a batch go through the nodes alone, for a network in which samples could
  /// mix. It is stored as a first node that reshapes the input, of this rank, to a batch of 1.
  void isolate_samples(int64_t rank);
  [[nodiscard]] bool isolates_samples() const;

  enum class Output : uint8_t { logits, logistic };
  /// Removes a final softmax or logistic_output, since a classifier's loss and its predictions
  /// both start from logits. Says whether it was the latter.
  Output expose_logits();

  void move_to(Device device);
  /// For a network on the CPU that only predicts from now on: replaces its products' weights by
  /// packed ones, which all its plans then share. Any that it shares with another network must be
  /// packed already.
  void pack_weights();
  /// Whether any of its weights are levels.
  [[nodiscard]] bool is_quantized() const;

  /// On the CPU, plans that are made from now on hand each of the network's inputs to the observer.
  void observe_inputs(std::function<void(const Tensor&)> observer) {
    observer_ = std::move(observer);
  }

  /// Holds this layer and all before it still: their parameters, and their running statistics.
  void freeze_through(const std::string& layer);
  void freeze(const std::string& name, const Tensor& parameter) { adopt(name, parameter, false); }

  /// Stochastic depth (Huang et al., 2016): in training, each sample skips each residual block with
  /// a probability that rises to `last`. It is not stored. Throws if there is no block.
  void drop_branches(double last);

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  std::map<std::string, Tensor, std::less<>> run_nodes(const Tensor& x,
                                                       const nn::NamedTensors& stand_ins = {});

  std::vector<Node> nodes_;
  std::string output_;
  std::vector<std::string> trainable_;
  std::function<void(const Tensor&)> observer_;
  size_t frozen_nodes_ = 0;
  /// By node: the operand that is dropped, and how often.
  std::map<size_t, std::pair<size_t, double>> dropped_;
};

}  // namespace convoy::detail
