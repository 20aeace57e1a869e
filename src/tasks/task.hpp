// A task is one file in this folder, and one line in registry.cpp. No other code asks which task it
// has. The members here are in the order in which a run calls them.
#pragma once

#include "data/splits/training_data.hpp"
#include "settings/request.hpp"
#include "tasks/losses.hpp"
#include "tasks/metrics/scorer.hpp"

namespace convoy::detail {

struct Pretrained;

/// What a task needs of its samples. Training and evaluation share it, so they see the same data.
struct Demand {
  /// What the readers are asked for.
  TargetKind targets;
  /// For a message, such as "labels: a folder for each class, or a table".
  std::string_view needs;
  /// Leaves only the fields that the task uses, and says whether the samples have them. By default
  /// those are the targets of that kind.
  std::function<bool(Samples&)> arrange = {};
};

/// A run while its open choices are being made. It starts as what was asked, with the gaps that the
/// built-in recipe fills.
struct Draft : Request {
  const Request& asked;
  const TrainingData& data;
  /// The model that the run goes on from, or null.
  const Model* earlier;
  /// What a new model starts from, or null.
  const Pretrained* backbone;
  /// It has a network only if that is `earlier`'s.
  Model model = {};

  /// Whether the user has chosen any setting whose key begins so.
  [[nodiscard]] bool is_asked(std::string_view prefix) const;
  [[nodiscard]] double passes() const;
};

/// Everything that has been decided about a run. It never changes.
struct RunPlan {
  Settings settings;
  std::vector<LayerSpec> layers;
  /// Its preprocessing, names and recipe, and the network that the run goes on from, if any.
  Model model;
  bool has_new_head = false;
  /// Whether that network is from an ONNX file or a backbone's weights, and not from a run.
  bool is_foreign = false;
  /// Whether the file of `settings.weights` has yet to be read into the network.
  bool loads_weights = false;
  /// What a new network starts from, or null. It outlasts the plan.
  const Pretrained* backbone = nullptr;
  /// For a realistic run: the critic, and the network of any perceptual loss, which outlasts the
  /// plan too.
  std::vector<LayerSpec> critic = {};
  const Pretrained* perceiver = nullptr;
};

/// From so many passes on, a network begins to learn its samples by heart, and has learnt them.
inline constexpr double many_passes = 15, very_many_passes = 75;

/// About how often a run sees each sample or, with patches, each pixel.
double passes_over(const TrainingData& data, const Settings& settings, const Model& model);

/// The size that pictures are brought to, or of their patches, and of what a step sees of that.
struct Framing {
  Size2 size, window;
};

/// How a backbone may learn a task from some data.
struct Training {
  /// So many steps or so many passes over the data, whichever is more.
  struct Length {
    double steps, passes;
  };
  /// From the best to the cheapest.
  std::vector<Framing> framings;
  /// The shortest run that is worth a better framing, and the longest that gains anything.
  Length enough = {}, plenty = {};
  /// The least pixels of a window that a larger backbone gains by, if one is ever the default.
  std::optional<int64_t> worthwhile_pixels = {};
  /// If positive, the batch is halved as far as this before a cheaper framing is taken.
  int64_t least_batch = 0;
};

/// The frame of about `side` squared pixels, in whole strides, that is most like the usual picture.
Size2 backbone_frame(Size2 usual, int64_t side);
/// Throws a UsageError unless a backbone's last stride divides the sides. `what` is their setting.
void require_whole_strides(Size2 size, std::string_view what);

class Task : public ModelTask {
 public:
  using ModelTask::ModelTask;

  // The data.

  /// Data for which no task is given goes to the first in the registry that suits it.
  [[nodiscard]] virtual bool suits(const SurveyedSamples& /*samples*/) const { return false; }
  /// `model` is the one that is scored or trained further, or null.
  [[nodiscard]] virtual Demand demand(const Choices& chosen, const Model* model) const = 0;
  /// The samples as the demand arranges them. Throws if they lack what the task needs.
  [[nodiscard]] Samples take(const Samples& samples, const Demand& demand,
                             std::string_view origin) const;

  // The plan.

  /// Throws for what the task cannot do, before anything is planned or fetched.
  virtual void check_request(const Request& /*asked*/) const {}
  /// The name of the built-in recipe. `frame` is that of pictures which are not cut into patches,
  /// and a long run is one that spends the usual time.
  [[nodiscard]] virtual std::string recipe_for(const Request& asked, std::optional<Size2> frame,
                                               bool is_long) const;
  [[nodiscard]] virtual Training training(const SurveyedSamples& train) const;
  /// Changes the preprocessing of a new model, before its normalization is measured.
  virtual void adapt_input(Preprocessing& /*input*/, const SurveyedSamples& /*train*/) const {}
  /// Whether an earlier model of this task already gives what the data has to teach.
  [[nodiscard]] virtual bool keeps_head(const Draft& /*draft*/) const { return true; }
  /// Fills in what the output of a new head means: its names, its units.
  virtual void describe_output(Draft& draft) const = 0;
  /// Makes the task's own choices, once the model is described and the run has its length.
  virtual void decide(Draft& /*draft*/) const {}
  /// The changes of `wanted` under which the targets stay true.
  [[nodiscard]] virtual Augmentation keeping_meaning(Augmentation /*wanted*/,
                                                     const Draft& /*draft*/) const {
    return {};
  }

  // The run.

  /// A network with its initial weights.
  [[nodiscard]] virtual Network build(const RunPlan& plan, Device device) const;
  /// Finds what would spoil the run or its score, before it starts.
  virtual void check(const RunPlan& /*plan*/, const TrainingData& /*data*/,
                     Warnings& /*warnings*/) const {}
  /// A row for each sample, as the losses take it. A dense task's targets are cut with its patches.
  [[nodiscard]] virtual Tensor encode_targets(const Model& /*model*/, const Samples& /*samples*/,
                                              std::string_view /*origin*/) const {
    return {};
  }
  /// Its arguments outlast the objective.
  [[nodiscard]] virtual Objective objective(const Model& /*model*/, const RunPlan& /*plan*/,
                                            const TrainingData& /*data*/, Device /*device*/) const {
    return {};
  }
  /// Told how many pictures are done, and a loss. It stops the work by giving false.
  using OnPictures = std::function<bool(int64_t done, double loss)>;
  /// In place of those two, for a task that takes no steps.
  virtual void fit(Model& /*model*/, const Samples& /*train*/, Device /*device*/,
                   const OnPictures& /*on_pictures*/) const {}
  /// Records what the finished network makes of the samples that it has learnt. Says whether the
  /// model has changed.
  virtual bool summarize(Model& /*model*/, const Samples& /*train*/, Device /*device*/) const {
    return false;
  }
  /// Fits what is not learnt by gradients, such as thresholds, on samples that have not trained.
  virtual void calibrate(Model& /*model*/, const Samples& /*samples*/, Device /*device*/) const {}
  /// The model and the examples, which may be null, outlast the scorer.
  [[nodiscard]] virtual std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                                       Examples* examples) const = 0;

 protected:
  /// The plan's named network or layers, with `finish` after them.
  static Network record(const RunPlan& plan, Device device, const Network::Finish& finish = {});
  /// Whether the user has given the earlier model's classes other names.
  static bool renames_classes(const Draft& draft);
  /// Whether the earlier model has each of these classes.
  static bool knows_classes(const Draft& draft, const std::vector<std::string>& names);
};

/// The registry holds only whole tasks.
inline const Task& whole(const ModelTask& task) { return static_cast<const Task&>(task); }

/// The task that the targets suggest, or null.
CONVOY_EXPORT const Task* task_suiting(const SurveyedSamples& samples);

}  // namespace convoy::detail
