// A labelled box for each object of a picture: one stage, without anchors.
#include <algorithm>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/detection.hpp"
#include "tasks/box_framings.hpp"
#include "tasks/box_losses.hpp"
#include "tasks/box_scorer.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

constexpr double usual_box_threshold = 0.3;

/// Makes a step's windows and their boxes, from framed pictures and their spans in the table.
class Mosaics {
 public:
  Mosaics(const Model& model, const Settings& settings, const TrainingData& data, Device device) {
    const SurveyedSamples& train = data.train;
    const Augmentation augment = settings.augmentation();
    const int64_t in_epoch = std::max<int64_t>(train.count() / settings.batch, 1);
    const int64_t steps = settings.steps > 0 ? settings.steps : settings.epochs * in_epoch;
    boxes_ = {{settings.window, augment.zoom[0], augment.zoom[1], augment.rotate, augment.flip,
               std::llround(settings.mosaic * static_cast<double>(steps))},
              model.preprocessing.size};
    const std::vector<int64_t> places =
        require_classes(train.boxes.names, model.names, data.path.string());
    std::vector<float> rows;
    for (int64_t i = 0; i < train.count(); ++i) {
      add_true_boxes(rows, train.boxes.sets[i], train.facts[i].size, model.preprocessing, places);
      boxes_.slots = std::max(boxes_.slots, std::ssize(train.boxes.sets[i]));
    }
    table_ = Tensor::from_values({std::ssize(rows) / TrueBoxRow::width, TrueBoxRow::width}, rows,
                                 device);
  }

  /// Inside the step's trace.
  [[nodiscard]] Batch of(const Batch& batch) const {
    Trace& trace = *Trace::current();
    MosaicBoxes boxes = boxes_;
    boxes.stream = trace.next_stream();
    boxes.first = trace.first_draw(batch.inputs.dim(0));
    const Tensor clock = trace.clock(table_.device());
    return {apply_op(MosaicPictures{boxes}, batch.inputs, clock),
            apply_op(boxes, table_, batch.targets, clock)};
  }

 private:
  MosaicBoxes boxes_;
  Tensor table_;
};

class Detect final : public Task {
 public:
  Detect()
      : Task({.name = "detect",
              .form = AnswerForm::boxes,
              .settings = {"classes", "threshold", "balance", "draw", "window", "augment.mosaic"},
              .calibrates = true,
              .head = HeadName::detector,
              .needs_backbone = true,
              .backbone_recipe = "backbone-detect"}) {}

  [[nodiscard]] int64_t outputs(const Model& model) const override {
    return 4 + std::ssize(model.names);
  }
  [[nodiscard]] int64_t answer_channels(const Model&) const override { return Proposal::channels; }

  [[nodiscard]] Shape output_shape(const Model& model) const override {
    const auto [height, width] = model.preprocessing.size;
    return {outputs(model), PointGrid{height, width}.count(), 1};
  }

  void validate(const Model& model) const override {
    Task::validate(model);
    require_whole_strides(model.preprocessing.size, "size");
    if (model.preprocessing.fit == Fit::crop)
      fail<UsageError>("a detector must see all of a picture, so its fit is pad or stretch");
    const size_t classes = model.names.size();
    if (classes == 0 || model.thresholds.size() != classes ||
        (!model.class_ids.empty() && model.class_ids.size() != classes))
      fail("the description of the model's classes is damaged");
  }

  /// As Proposal describes it.
  [[nodiscard]] Tensor answer(const Model& model, const Tensor&,
                              const Tensor& output) const override {
    const auto [height, width] = model.preprocessing.size;
    const PointPredictions found(output, model.preprocessing.size);
    const Tensor sides = Tensor::from_values<float>(
        {1, 2, 1, 1}, {static_cast<float>(width), static_cast<float>(height)}, output.device());
    const auto within_frame = [&](const Tensor& corner) { return sides * clamp01(corner / sides); };
    return concat({within_frame(found.near), within_frame(found.far),
                   sigmoid(amax(found.logits, {1}, true)),
                   reshape(argmax(found.logits).to(DType::f32), {0, 1, -1, 1})});
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.boxes.empty();
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {
        TargetKind::boxes,
        "pictures with boxes, in the format of COCO, Pascal VOC, YOLO or LabelMe, or in a table"};
  }

  void check_request(const Request& request) const override {
    const Choices& asked = request.chosen;
    if (asked.size) require_whole_strides(*asked.size, "size");
    if (asked.window) require_whole_strides(*asked.window, "window");
  }

  [[nodiscard]] Training training(const SurveyedSamples& train) const override {
    // Detectors often run on video, so the default stays the fast backbone.
    return {.framings = framings_for_boxes(train),
            .enough = {600, 0},
            .plenty = {1000, 60},
            .least_batch = Mosaic::cells};
  }

  /// With only some of its classes, the model would learn that the others are background.
  [[nodiscard]] bool keeps_head(const Draft& draft) const override {
    const std::vector<std::string>& names = draft.data.train.boxes.names;
    return names.size() == draft.earlier->names.size() && knows_classes(draft, names);
  }

  void describe_output(Draft& draft) const override {
    const Boxes& boxes = draft.data.train.boxes;
    if (std::ranges::all_of(boxes.counts(), [](int64_t count) { return count == 0; }))
      fail("no picture of {} that trains has a box", draft.data.path.string());
    draft.model.names = boxes.names;
    if (draft.chosen.classes.value_or(boxes.names) == boxes.names || are_all_places(boxes.names))
      draft.model.class_ids = boxes.ids;
    if (draft.earlier && !draft.chosen.head_lr) draft.chosen.head_lr = 0.002;
  }

  void decide(Draft& draft) const override {
    Choices& chosen = draft.chosen;
    Model& model = draft.model;
    for (const auto& [key, is_set] : {std::pair{"augment.crop", *chosen.crop < 1},
                                      {"augment.shift", *chosen.shift > 0},
                                      {"augment.mixup", chosen.mixup > 0.0}}) {
      if (is_set)
        draft.given.rethrow({key, "a detector's mosaics crop, shift and mix its pictures already"});
    }
    model.thresholds.resize(model.names.size(), usual_box_threshold);
    if (model.class_ids.size() != model.names.size()) model.class_ids.clear();
    if (!chosen.window && draft.earlier && !draft.asked.chosen.size)
      chosen.window = request_kept_in(draft.earlier->recipe).chosen.window;
    if (!chosen.window) chosen.window = chosen.size;
    constexpr int64_t long_run = 600;
    if (!draft.asked.chosen.average_decay && chosen.steps >= long_run) chosen.average_decay = 0.99;
    // The last steps, which have no mosaics, give the best weights.
    if (!chosen.keep_best) chosen.keep_best = false;
  }

  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override {
    return keeping_boxes(wanted, draft.data.train, draft.model.preprocessing);
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings& warnings) const override {
    match_box_classes(data.validation.boxes, plan.model, warnings);
  }

  /// i64[N, 2]: where each picture's boxes begin among all, and how many it has.
  [[nodiscard]] Tensor encode_targets(const Model&, const Samples& samples,
                                      std::string_view) const override {
    std::vector<int64_t> spans;
    for (int64_t first = 0; const std::vector<LabelledBox>& boxes : samples.boxes.sets) {
      spans.insert(spans.end(), {first, std::ssize(boxes)});
      first += std::ssize(boxes);
    }
    return Tensor::from_values({samples.count(), 2}, spans);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const Settings& settings = plan.settings;
    Settings of_colours = settings;
    of_colours.flip = false;
    of_colours.rotate = 0;
    of_colours.zoom.clear();
    return {[mosaics = Mosaics(model, settings, data, device), window = settings.window,
             pass = TrainingPass(model, of_colours, data.train, device)](const Batch& batch) {
      const auto [pictures, truths] = pass.augment(mosaics.of(batch));
      const auto [classes, boxes, quality] = box_losses(pass.forward(pictures), truths, window);
      const Tensor divisor = apply_op(Maximum{}, quality, full_like(quality, 1));
      return std::vector<NamedLoss>{{"classes", classes / divisor}, {"boxes", boxes / divisor}};
    }};
  }

  void calibrate(Model& model, const Samples& samples, Device device) const override {
    if (std::ranges::max(samples.boxes.counts()) == 0) return;
    BoxScorer scorer(model, device, nullptr);
    scorer.add(samples, {});
    model.thresholds = scorer.best_thresholds();
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<BoxScorer>(model, device, examples);
  }
};

}  // namespace

const Task& detect_task() {
  static const Detect task;
  return task;
}

}  // namespace convoy::detail
