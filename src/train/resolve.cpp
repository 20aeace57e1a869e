#include "train/resolve.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "graph/backend.hpp"
#include "graph/generator.hpp"
#include "model/open_model.hpp"
#include "model/predictor.hpp"
#include "model/pretrained.hpp"
#include "model/weights.hpp"
#include "nn/analysis/head.hpp"
#include "nn/module_state.hpp"
#include "ops/batch_norm.hpp"
#include "ops/normalization.hpp"
#include "train/budget.hpp"
#include "train/default_backbone.hpp"
#include "train/feeding.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

/// What every device holds. More than this may be streamed.
constexpr int64_t modest_mebibytes = 512;

/// The median size, shrunk to what a CPU trains on in minutes, or to what a chosen network expects.
Size2 frame_for(const PictureSummary& pictures, bool has_network) {
  const int64_t longest = std::ranges::max(pictures.median);
  const int64_t limit = has_network ? 224 : 128;
  const bool is_prepared = pictures.smallest == pictures.largest && has_network && longest <= 512;
  if (longest <= limit || is_prepared) return pictures.median;
  Size2 size = pictures.median;
  for (int64_t& side : size) side = std::max<int64_t>((side * limit + longest / 2) / longest, 1);
  return size;
}

/// No larger than the usual picture, and a multiple of what the network's strides need.
Size2 patch_for(const SurveyedSamples& train, Size2 wanted, int64_t scale, int64_t multiple) {
  const Size2 usual = PictureSummary(train.facts).median;
  const int64_t reduction = train.paired.empty() ? scale : 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t fitting = usual.at(axis) / reduction / multiple * multiple;
    wanted.at(axis) = std::max(std::min(wanted.at(axis) / multiple * multiple, fitting), multiple);
  }
  return wanted;
}

/// Adam moves every weight by about the rate, and pretrained weights differ tenfold in size.
double fine_tuning_rate(const Network& network) {
  std::vector<double> sizes;
  for (const auto& [name, tensor] : network.parameters()) {
    if (tensor.rank() > 1)
      sizes.push_back(std::sqrt(sum_squares(tensor).item() / static_cast<double>(tensor.size())));
  }
  std::ranges::sort(sizes);
  double rate = std::clamp(sizes.empty() ? 0 : sizes[sizes.size() / 2] / 150, 1e-4, 1e-2);
  // The moves of a wide layer's weights add up, unless batch norm takes their sum out again.
  if (std::ranges::none_of(network.nodes(),
                           [](const auto& node) { return node.op.template as<BatchNorm>(); }))
    rate = std::min(rate, 0.6 / std::sqrt(network.count_weights()));
  const double unit = std::pow(10, std::ceil(-std::log10(rate)));
  return std::round(rate * unit) / unit;
}

bool suits_task(HeadName head, const Task& task) {
  if (task.traits().needs_backbone) return head == task.traits().head;
  return task.is_dense() ? is_dense(head) : head <= HeadName::encoding;
}

/// Only a new backbone has a head to choose.
std::optional<HeadName> head_for(const Request& request, const Task& task,
                                 const Pretrained* backbone, const Model* earlier) {
  const std::optional<HeadName>& head = request.chosen.head;
  if (!backbone && !backbone_called(request.chosen.model.value_or(""))) {
    if (head)
      request.given.rethrow(
          {"head", "only a backbone takes a head; name one with --weights or --model"});
    if (task.traits().needs_backbone && !earlier)
      fail<UsageError>("the task {} needs a backbone, such as --model resnet18", task.name());
    return std::nullopt;
  }
  if (head && !suits_task(*head, task)) {
    request.given.rethrow({"head", fmt::format("the head {} does not suit the task {}",
                                               name_of(*head), task.name())});
  }
  if (head) return head;
  if (task.is_dense()) return HeadName::fpn;
  return backbone || task.traits().needs_backbone ? task.traits().head : std::nullopt;
}

/// Whether a run from scratch spends the usual time. The tasks that make pictures have recipes that
/// fit two cores, and that would leave only a GPU idle. A critic has use for any time.
bool is_long_from_scratch(const Request& asked, const Task& task, const TrainingData& data,
                          Device device) {
  if (asked.chosen.steps || asked.chosen.epochs) return false;
  if (asked.chosen.realistic == true) return true;
  return !asked.has_network() && !asked.weights_file() && has_many_pixels(data) &&
         (task.traits().head || !task.is_dense() || device != Device::cpu());
}

std::string built_in_recipe_for(const Request& asked, const Task& task, const TrainingData& data,
                                const Model* earlier, const Pretrained* backbone,
                                std::optional<Size2> size, bool is_long) {
  if (data.table) return "table";
  if (backbone || (earlier && task.traits().needs_backbone))
    return std::string(backbone_recipe(task));
  return earlier && !task.paints() ? "finetune" : task.recipe_for(asked, size, is_long);
}

Request with_realistic_recipes(const Request& asked, const Task& task) {
  if (asked.chosen.realistic != true) return asked;
  return with_built_in_recipe(with_built_in_recipe(asked, fmt::format("{}-realistic", task.name())),
                              "realistic");
}

void choose_fine_tuning_rates(Choices& chosen, const Pretrained* backbone, const Model* earlier) {
  double rate = fine_tuning_rate(*(backbone ? backbone->classifier : *earlier).network);
  // A classifier has learnt to ignore where things are, and needs a higher rate to unlearn that.
  if (chosen.head == HeadName::coord) rate = std::max(rate, 4e-4);
  chosen.lr = rate;
  const double of_new_layers = chosen.optimizer == OptimizerName::sgd ? 0.01 : 0.002;
  if (backbone && !chosen.head_lr) chosen.head_lr = std::max(of_new_layers, rate);
}

/// The request with its built-in recipe, its frame, its head and its rates.
Request with_defaults(const Request& asked, const Task& task, const TrainingData& data,
                      const Model* earlier, const Pretrained* backbone, bool is_long) {
  if (task.traits().keeps_frame && (backbone || backbone_called(asked.chosen.model.value_or(""))))
    fail<UsageError>("the task {} takes no backbone", task.name());
  if (backbone && data.table)
    asked.given.rethrow({"weights", "a pretrained backbone takes pictures, and not a table"});
  const bool is_framed = !data.table && !task.is_dense();
  const Model* trained = backbone && is_framed ? &backbone->classifier : earlier;
  std::optional<Size2> size = asked.chosen.size;
  if (!size && !earlier && task.traits().needs_backbone)
    size = task.training(data.train).framings[0].size;
  if (!size && trained && !data.table) size = trained->preprocessing.size;
  if (!size && is_framed) size = frame_for(PictureSummary(data.train.facts), asked.has_network());

  Request request = with_built_in_recipe(
      with_realistic_recipes(asked, task),
      built_in_recipe_for(asked, task, data, earlier, backbone, size, is_long));
  Choices& chosen = request.chosen;
  chosen.task = id_of(task);
  if (size || !task.is_dense()) chosen.size = size;
  if (backbone) chosen.weights = backbone->origin;
  if (earlier && !asked.has_network()) {
    chosen.model.reset();
    request.layers.clear();
  }
  chosen.head = head_for(request, task, backbone, earlier);
  if (!chosen.lr && (backbone || (earlier && is_framed && !task.paints())))
    choose_fine_tuning_rates(chosen, backbone, earlier);
  chosen = chosen.completed();
  // The rates of the other recipes are for networks that have nothing to lose.
  if (earlier && (!is_framed || task.paints()) && !asked.chosen.lr) *chosen.lr /= 4;
  return request;
}

Preprocessing measure_preprocessing(const Task& task, const SurveyedSamples& train, Size2 size,
                                    Fit fit) {
  const PictureSummary pictures(train.facts);
  Preprocessing input{.channels = pictures.channels,
                      .size = size,
                      .fit = task.is_dense() ? std::nullopt : std::optional(fit),
                      .float_white = pictures.float_white,
                      .peak = pictures.peak,
                      .depth = pictures.depth};
  task.adapt_input(input, train);
  if (train.has_gaps()) input.measure_fill(train.pictures);
  const Tensor sample = input.sample_pixels(train.pictures);
  input.scaling = input.lightness ? measure_scaling(lightness_of(sample))
                                  : measure_scaling(sample, pictures.depth == DType::f32);
  return input;
}

/// Pictures like those that the backbone has learnt, or grey ones, are normalized as those were.
/// Any others keep their own measures.
void follow_backbone(Preprocessing& input, const Preprocessing& learnt, const Choices& chosen) {
  input.filter = learnt.filter;
  if (input.lightness) return;
  // Values for red, green and blue ask for grey pictures to be repeated in those.
  for (const auto& values : {chosen.mean, chosen.deviation}) {
    if (input.channels != 1 || !values || values->size() != 3) continue;
    input.channels = 3;
    for (std::vector<double>* measured : {&input.scaling.mean, &input.scaling.deviation})
      measured->resize(3, double{measured->front()});
  }
  if (input.depth != DType::u8) return;
  const auto averaged = [](const std::vector<double>& values) {
    return std::vector{std::reduce(values.begin(), values.end()) / std::ssize(values)};
  };
  if (input.channels == learnt.channels) {
    input.scaling = learnt.scaling;
  } else if (input.channels == 1) {
    input.scaling = {averaged(learnt.scaling.mean), averaged(learnt.scaling.deviation)};
  }
}

/// Numbered classes, as many as the backbone's own, are taken to be those.
bool has_classes_of_backbone(const Draft& draft) {
  const std::vector<std::string>& labels = draft.data.train.labels.names;
  return draft.chosen.head == HeadName::linear && labels == draft.backbone->classifier.names;
}

/// Fills in all of the model but a new network, and says whether trained weights get a new head.
bool describe_model(Draft& draft, const Task& task) {
  const TrainingData& data = draft.data;
  const Model* earlier = draft.earlier;
  Choices& chosen = draft.chosen;
  Model& model = draft.model;
  if (earlier) require_inputs_for(*earlier, data.train, data.path.string());
  const bool keeps_head = earlier && earlier->task == &task && task.keeps_head(draft);
  if (keeps_head) {
    model = *earlier;
  } else if (earlier) {
    model = {&task, earlier->network, earlier->table, earlier->preprocessing};
    // A crop suits the pictures that the network has learnt. Of the new ones, all may matter.
    if (model.preprocessing.fit) model.preprocessing.fit = Fit::pad;
    model.preprocessing.crop_fraction = 1;
  } else {
    model = {.task = &task, .table = data.table};
    if (chosen.size) {
      model.preprocessing =
          measure_preprocessing(task, data.train, *chosen.size, chosen.fit.value_or(Fit::pad));
    }
    if (draft.backbone)
      follow_backbone(model.preprocessing, draft.backbone->classifier.preprocessing, chosen);
  }
  if (model.preprocessing.fill.empty() && (data.train.has_gaps() || data.validation.has_gaps()))
    model.preprocessing.measure_fill(data.train.pictures);
  if (!keeps_head) task.describe_output(draft);
  if (chosen.head && model.picture.scale > 1)
    fail<UsageError>(
        "a backbone cannot enlarge pictures; give another network, without its weights");
  require_inputs_for(model, data.validation, "the validation data");
  if (task.is_dense() && !earlier && !draft.asked.chosen.size) {
    const int64_t multiple = chosen.head ? Backbone::last_stride : 8;
    chosen.size = patch_for(data.train, *chosen.size, model.picture.scale, multiple);
  }
  if (chosen.classes) model.names = *chosen.classes;
  apply_input_choices(chosen, model);
  return draft.backbone ? !has_classes_of_backbone(draft) : earlier && !keeps_head;
}

void require_sizes_fit(const Draft& draft) {
  const int64_t scale = draft.model.picture.scale;
  for (const SurveyedSamples* part : {&draft.data.train, &draft.data.validation}) {
    for (int64_t i = 0; i < part->paired.count(); ++i)
      require_paired_size(*part, i, part->facts[i].size, part->paired_facts[i].size, scale);
  }
  const int64_t shift = *draft.chosen.shift;
  if (const auto& size = draft.chosen.size; size && shift >= std::ranges::max(*size)) {
    draft.given.rethrow(
        {"augment.shift", fmt::format("a shift of {} moves a {} picture out of its frame", shift,
                                      fmt::join(*size, "x"))});
  }
  if (shift > 0 && scale > 1 && !draft.data.train.paired.empty())
    draft.given.rethrow({"augment.shift", "pairs of different sizes cannot be shifted"});
}

/// A few epochs of little data are too few steps to learn from.
void lengthen_short_run(Draft& draft) {
  Choices& chosen = draft.chosen;
  const int64_t fewest_steps = draft.earlier || draft.backbone ? 200 : 600;
  const int64_t in_epoch = std::max<int64_t>(draft.data.train.count() / *chosen.batch, 1);
  const int64_t steps = chosen.steps.value_or(chosen.epochs.value_or(0) * in_epoch);
  if (draft.asked.chosen.steps || draft.asked.chosen.epochs || steps >= fewest_steps) return;
  chosen.epochs.reset();
  chosen.steps = fewest_steps;
}

/// The network that the run will train, but for its values and perhaps its last layer.
std::shared_ptr<Network> network_of(const Draft& draft, const Task& task) {
  if (draft.model.network) return draft.model.network;
  const RunPlan plan{.settings = Settings(draft.chosen),
                     .layers = draft.layers,
                     .model = draft.model,
                     .backbone = draft.backbone};
  const BlankParameters blank;
  return std::make_shared<Network>(task.build(plan, Device::cpu()));
}

void choose_length(Draft& draft, const Task& task, Device device, bool is_long) {
  Choices& chosen = draft.chosen;
  const Choices& asked = draft.asked.chosen;
  if (!task.takes_steps()) return;
  // No one size suits all objects, so a new detector's always follows from the data and the time.
  const bool is_size_open =
      (draft.backbone && !asked.weights) || (task.traits().needs_backbone && !draft.earlier);
  const bool is_open = !asked.steps && !asked.epochs;
  if (!is_size_open && !is_long && !(is_open && chosen.time)) return lengthen_short_run(draft);

  const std::shared_ptr<Network> network = network_of(draft, task);
  const Budget budget(draft.data, asked, chosen, draft.model, *network, device);
  int64_t steps = 0;
  if (is_size_open) {
    Training training = task.training(draft.data.train);
    constexpr double times_as_long_from_scratch = 4;
    if (!draft.backbone) training.plenty.steps *= times_as_long_from_scratch;
    const Outlay outlay = budget.for_backbone(training);
    chosen.size = draft.model.preprocessing.size = outlay.framing.size;
    if (task.takes("window")) chosen.window = outlay.framing.window;
    chosen.batch = outlay.batch;
    steps = outlay.steps;
  } else {
    steps = chosen.time ? budget.affordable_steps() : budget.steps_from_scratch();
  }
  if (!is_open) return;
  chosen.epochs.reset();
  chosen.steps = steps;
}

/// Switches off each default augmentation that would change what the targets mean.
void drop_harmful_augmentation(Draft& draft, const Task& task, const Communicator& ranks) {
  Choices& chosen = draft.chosen;
  const Choices& asked = draft.asked.chosen;
  Augmentation by_default{.flip = !asked.flip && *chosen.flip,
                          .shift = asked.shift ? 0 : *chosen.shift,
                          .crop = asked.crop ? 1 : *chosen.crop,
                          .colour = asked.colour ? 0 : *chosen.colour,
                          .rotate = asked.rotate ? 0 : chosen.rotate.value_or(0)};
  if (chosen.zoom && !asked.zoom) std::ranges::copy(*chosen.zoom, by_default.zoom.begin());
  Augmentation kept = by_default;
  if (names_both_sides(draft.model.names)) kept.flip = false;
  // One rank decides, since processors round differently.
  if (ranks.rank() == 0 && kept != Augmentation{}) kept = task.keeping_meaning(kept, draft);
  kept = gather_values(ranks, "augmentation", kept).front();
  if (kept.flip != by_default.flip) chosen.flip = false;
  if (kept.shift != by_default.shift) chosen.shift = 0;
  if (kept.crop != by_default.crop) chosen.crop = 1;
  if (kept.colour != by_default.colour) chosen.colour = 0;
  if (kept.rotate != by_default.rotate) chosen.rotate.reset();
  if (kept.zoom != by_default.zoom) chosen.zoom.reset();
}

/// Decoding a picture for one patch would starve the step. The size of the data decides, and not
/// the device, so that every machine trains on the same batches.
int64_t patches_per_read_for(const Draft& draft, const Communicator& ranks) {
  const int64_t batch = *draft.chosen.batch;
  if (patch_source(draft.model, draft.data.train).bytes() <= modest_mebibytes << 20) return 1;
  const int64_t filling_all_ranks = std::bit_floor<uint64_t>(batch / ranks.size());
  return std::gcd(std::clamp<int64_t>(filling_all_ranks, 1, 8), batch);
}

bool may_overfit(const Draft& draft, const Task& task) {
  const TrainingData& data = draft.data;
  const bool has_only_test = data.split == "test";
  // Without `val`, the choice costs training samples.
  if (has_only_test ? draft.passes() <= 10 : draft.passes() < 4) return false;
  // Fewer samples than this would choose by luck alone.
  constexpr int64_t fewest = 10;
  if (!task.is_dense())
    return (has_only_test ? data.train.count() / 10 : data.validation.count()) >= fewest;
  // Pretrained weights have less to learn.
  const int64_t for_each_weight = draft.backbone ? 10 : 100;
  return PictureSummary(data.train.facts).pixels * draft.model.outputs() <
         for_each_weight * network_of(draft, task)->count_weights();
}

/// Adds what follows from the machine. A recipe does not keep that, so that it runs on any other.
Settings settings_on(const Machine& machine, Choices chosen) {
  const Device device = machine.device;
  chosen.precision =
      uses_bfloat16(chosen.precision, device) ? PrecisionName::bf16 : PrecisionName::f32;
  Settings settings(chosen);
  if (chosen.data_memory) return settings;
  // The pictures pass through the host on their way to a GPU.
  const int64_t of_host =
      backend_of(Device::cpu()).memory_bytes() / 4 / std::ssize(neighbours_of(machine.ranks));
  settings.data_memory = device == Device::cpu()
                             ? modest_mebibytes
                             : std::min(backend_of(device).memory_bytes() / 3, of_host) >> 20;
  return settings;
}

/// A run that trained on patches of the one size could not be scored afterwards.
void require_any_size(Model model, Device device) {
  for (int64_t& side : model.preprocessing.size) side *= 2;
  try {
    model.validate(device);
  } catch (const ShapeError&) {
    fail("the network takes pictures of one size alone; export it with a free height and width");
  }
}

}  // namespace

RunPlan resolve(const Request& asked, const Task& task, const TrainingData& data,
                const Model* earlier, const Pretrained* backbone, const Machine& machine) {
  const bool is_long = (!backbone || asked.chosen.realistic == true) &&
                       is_long_from_scratch(asked, task, data, machine.device);
  Draft draft{with_defaults(asked, task, data, earlier, backbone, is_long), asked, data, earlier,
              backbone};
  Choices& chosen = draft.chosen;
  const bool has_new_head = describe_model(draft, task);
  choose_length(draft, task, machine.device, is_long);
  task.decide(draft);
  require_sizes_fit(draft);
  drop_harmful_augmentation(draft, task, machine.ranks);
  if (task.is_dense() && !chosen.patches_per_read)
    chosen.patches_per_read = patches_per_read_for(draft, machine.ranks);
  if (!chosen.keep_best) chosen.keep_best = may_overfit(draft, task);
  draft.model.recipe = draft.to_toml();
  return {.settings = settings_on(machine, chosen),
          .layers = draft.layers,
          .model = draft.model,
          .has_new_head = has_new_head,
          .is_foreign = earlier && earlier->recipe.empty(),
          .loads_weights = asked.weights_file() && !backbone && (!earlier || asked.model_file()),
          .backbone = backbone,
          .critic = draft.critic};
}

RunPlan resolve_again(const Request& kept, const Model& model, const Machine& machine) {
  RunPlan plan{.settings = settings_on(machine, kept.chosen),
               .layers = kept.layers,
               .model = model,
               .critic = kept.critic};
  plan.model.recipe = format_recipe(kept.chosen.completed().write(), kept.layers, kept.critic);
  return plan;
}

Model build_model(const RunPlan& plan, Device device, Warnings& warnings) {
  Model model = plan.model;
  if (!model.network)
    model.network = std::make_shared<Network>(whole(*model.task).build(plan, device));
  if (plan.backbone) {
    plan.backbone->copy_into(*model.network, !plan.has_new_head);
  } else if (plan.has_new_head) {
    const SeedScope seeded(plan.settings.seed);
    replace_head(*model.network, model.outputs());
  }
  model.validate(device);
  if (plan.is_foreign && model.task->is_dense()) require_any_size(model, device);
  if (plan.loads_weights) load_weights(plan.settings.weights, *model.network, warnings);
  return model;
}

Preprocessing default_preprocessing(const Task& task, const SurveyedSamples& train) {
  return measure_preprocessing(task, train, frame_for(PictureSummary(train.facts), false),
                               Fit::pad);
}

}  // namespace convoy::detail
