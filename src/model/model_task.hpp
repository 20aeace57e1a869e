// The half of a task that a trained model needs: what its network's output means. The half that
// trains is in tasks/task.hpp, and each task's file has both.
#pragma once

#include <algorithm>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <variant>

#include "settings/settings.hpp"

namespace convoy::detail {

class Drawing;
struct GraphResult;
struct Model;
class Network;

/// What a task gives for one sample.
enum class AnswerForm : uint8_t { row, picture, mask, boxes };

struct TaskTraits {
  std::string_view name;
  AnswerForm form = AnswerForm::row;
  /// The keys of the settings and flags that only some tasks take, and this one does.
  std::vector<std::string_view> settings = {};
  /// Whether its result is a better copy of its input, so that a grey model also serves colour.
  bool restores = false;
  /// Whether `Task::calibrate` needs samples that have not trained.
  bool calibrates = false;
  /// What it calls the things that `--classes` names.
  std::string_view classes_noun = "classes";
  /// Its head on a pretrained backbone, if it starts from one by default.
  std::optional<HeadName> head = {};
  /// Whether its network is always a backbone under that head, at a size that follows from the
  /// data.
  bool needs_backbone = false;
  /// The built-in recipe for a pretrained one, if the task has its own.
  std::string_view backbone_recipe = {};
  /// For a task that takes no gradient steps: the weights that it uses as they are, by default.
  std::string_view frozen_weights = {};
  /// Whether it learns from good pictures, and is scored on defective ones.
  bool finds_defects = false;
  /// Whether it paints pictures of one size alone.
  bool keeps_frame = false;
};

/// How well a task fits a graph from elsewhere.
enum class Match : uint8_t { none, possible, plain };

/// The classes that a row of answers picks.
struct Verdict {
  std::vector<std::string> labels = {};
  /// Where one class wins: its probability, or how strange the picture is.
  std::optional<double> score = {};
};

/// One column of an answer as text or CSV.
struct AnswerCell {
  struct Probability {
    double value;
  };
  std::string column;
  std::variant<std::string, Probability, double> value;
  /// Whether only CSV has room for it.
  bool is_detail = false;
};

class CONVOY_EXPORT ModelTask {
 public:
  explicit ModelTask(TaskTraits traits) : traits_(std::move(traits)) {}
  virtual ~ModelTask() = default;
  ModelTask(const ModelTask&) = delete;
  ModelTask& operator=(const ModelTask&) = delete;

  [[nodiscard]] const TaskTraits& traits() const { return traits_; }
  [[nodiscard]] std::string_view name() const { return traits_.name; }
  [[nodiscard]] AnswerForm form() const { return traits_.form; }
  /// Whether it answers for each pixel.
  [[nodiscard]] bool paints() const {
    return form() == AnswerForm::picture || form() == AnswerForm::mask;
  }
  /// A dense task paints, trains on patches and takes pictures of any size.
  [[nodiscard]] bool is_dense() const { return paints() && !traits_.keeps_frame; }
  [[nodiscard]] bool finds_boxes() const { return form() == AnswerForm::boxes; }
  [[nodiscard]] bool takes_steps() const { return traits_.frozen_weights.empty(); }
  [[nodiscard]] bool takes(std::string_view key) const {
    return std::ranges::count(traits_.settings, key) > 0;
  }
  /// Throws a UsageError, which names the tasks that do, unless it takes the setting or flag.
  void require_taken(std::string_view key) const;

  /// The size of the second axis of the network's output, and of the answer.
  [[nodiscard]] virtual int64_t outputs(const Model& model) const;
  [[nodiscard]] virtual int64_t answer_channels(const Model& model) const { return outputs(model); }
  /// All of that output's shape, for one sample of the model's size.
  [[nodiscard]] virtual Shape output_shape(const Model& model) const;
  /// Throws unless the model has all that `answer` reads. It may come from a damaged file.
  virtual void validate(const Model& model) const;
  /// Removes a final activation that the loss and the answer apply themselves.
  virtual void expose_logits(Network& /*network*/) const {}

  /// From the network's output to probabilities, or to numbers and pixels in their own units. It is
  /// traced, and prediction, scoring and export all take that one trace. `inputs` are the framed
  /// pictures or the rows, before normalization.
  [[nodiscard]] virtual Tensor answer(const Model& model, const Tensor& inputs,
                                      const Tensor& output) const = 0;

  /// For a task that takes "embed": the network as far as a row of features for each sample.
  [[nodiscard]] virtual Network embedding(const Model& model, Device device) const;

  // One row of answers, for programs and for people. `top` is how many classes to show. Only a
  // task whose form is a row needs these.

  using Row = std::span<const double>;
  [[nodiscard]] virtual Verdict verdict(const Model& /*model*/, Row /*row*/) const { return {}; }
  virtual void add_fields(nlohmann::ordered_json& /*fields*/, const Model& /*model*/, Row /*row*/,
                          int64_t /*top*/) const {}
  [[nodiscard]] virtual std::vector<AnswerCell> cells(const Model& /*model*/, Row /*row*/,
                                                      int64_t /*top*/) const {
    return {};
  }

  /// Draws one picture's answer on it, for a dense task that takes "draw". A mask's answer is the
  /// class of each pixel.
  virtual void draw(Drawing& /*drawing*/, const Model& /*model*/, const Tensor& /*answer*/) const {}

  /// How much each place of one picture adds to a weighted sum of the network's outputs.
  using Evidence = std::function<Tensor(const std::vector<float>& weights)>;
  /// For a task that takes "draw", and whose answer is a row: f32[1, 1, h, w] from 0 to 1, of how
  /// much each place of the frame stands for the answer. `raw` is the network's output.
  [[nodiscard]] virtual Tensor heat(const Model& /*model*/, Row /*row*/,
                                    std::span<const float> /*raw*/,
                                    const Evidence& /*evidence*/) const {
    return {};
  }

  // An ONNX file from elsewhere goes to the first task in the registry that matches it best.

  [[nodiscard]] virtual Match match(const GraphResult& /*result*/) const { return Match::none; }
  /// Completes a model of that graph, so that `answer` gives what the graph computes.
  virtual void adopt(Model& model, const GraphResult& result, Device device) const;

 private:
  TaskTraits traits_;
};

/// Defined by the registry, in the order of TaskId.
const std::vector<const ModelTask*>& model_tasks();

CONVOY_EXPORT const ModelTask& task_of(TaskId id);
TaskId id_of(const ModelTask& task);
/// Null if there is none.
const ModelTask* task_called(std::string_view name);
/// "the tasks classify and segment", or nothing if none takes that key.
std::string tasks_that_take(std::string_view key);

}  // namespace convoy::detail
