// ONNX files that Convoy did not export say neither what they take nor what their results mean.
#pragma once

#include "model/open_model.hpp"
#include "nn/analysis/head.hpp"
#include "nn/analysis/result_kind.hpp"
#include "onnx/file.hpp"

namespace convoy::detail {

/// What a graph gives, from which a task tells whether it is one of its own.
struct GraphResult {
  /// Of two samples. The result is a row or a picture for each.
  Shape input, shape;
  ResultKind kind;
  FinalActivation activation;

  [[nodiscard]] bool is_row() const { return shape.size() == 2; }
  [[nodiscard]] int64_t channels() const { return shape[1]; }
  [[nodiscard]] bool has_input_channels() const { return shape[1] == input[1]; }
  /// Whether it is plainly the scores of classes that exclude each other.
  [[nodiscard]] bool has_class_scores() const {
    if (channels() == 1) return activation == FinalActivation::sigmoid;
    return kind == ResultKind::logits || kind == ResultKind::distribution;
  }
};

/// Has the model's network give the logits whose softmax is the graph's probabilities, and numbers
/// its classes.
void end_in_softmax_logits(Model& model, const GraphResult& result, Device device);
/// The same for a sigmoid of each.
void end_in_sigmoid_logits(Model& model, const GraphResult& result, Device device);

/// It takes pictures from 0 to 1, and has the task that its result suggests, unless one is chosen.
/// It adds a warning for each guess that may well be wrong.
Model model_of_foreign(onnx::File file, const Choices& chosen, Device device, Warnings& warnings,
                       Purpose purpose);

/// The whole graph, whatever it takes.
Network network_of_foreign(const onnx::File& file, Device device);

}  // namespace convoy::detail
