#include "tasks/box_scorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "model/drawing.hpp"
#include "ops/detection.hpp"
#include "tasks/box_losses.hpp"

namespace convoy::detail {
namespace {

constexpr int32_t no_most_boxes = INT32_MAX;

/// The mean of `value(label)` over the classes that have boxes.
double mean_over_present(const std::vector<double>& truths, const auto& value) {
  double total = 0;
  for (size_t label = 0; label < truths.size(); ++label)
    total += truths[label] > 0 ? value(label) : 0;
  return total / std::max<double>(std::ssize(truths) - std::ranges::count(truths, 0), 1);
}

/// A small picture of the box and its surroundings.
Tensor close_up_of(const Picture& picture, const Box& box, Colour colour) {
  constexpr int64_t shown = 160, least = 48;
  const Size2 size = size_of(picture.pixels);
  const int64_t side =
      std::max<int64_t>(std::llround(2.5 * std::max(box.width(), box.height())), least);
  Region region;
  Size2 frame{};
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t length = region.size.at(axis) = std::min(side, size.at(axis));
    const int64_t centre = std::llround(axis == 0 ? box.centre_y() : box.centre_x());
    region.corner.at(axis) = std::clamp<int64_t>(centre - length / 2, 0, size.at(axis) - length);
  }
  for (int axis = 0; axis < 2; ++axis)
    frame.at(axis) = ceil_div(shown * region.size.at(axis), std::ranges::max(region.size));
  Drawing drawing(
      {fit_to_frame(cut_out(Drawing(picture).finish().pixels, region), frame, Fit::stretch)});
  drawing.outline(FrameMap(region, frame, Fit::stretch).to_frame(box), colour);
  return drawing.finish().pixels;
}

}  // namespace

std::vector<int64_t> match_box_classes(const Boxes& boxes, const Model& model, Warnings& warnings) {
  std::vector<int64_t> places = match_classes(boxes.names, model.names);
  const std::vector<int64_t> counts = boxes.counts();
  std::vector<std::string> known, unknown;
  for (size_t label = 0; label < places.size(); ++label) {
    if (counts[label] > 0) (places[label] < 0 ? unknown : known).push_back(boxes.names[label]);
  }
  if (known.empty() && unknown.empty()) fail("none of the pictures to score on has a box");
  if (known.empty()) {
    fail("none of the classes to score on ({}) is one of the model's ({})", list_some(unknown),
         list_some(model.names));
  }
  if (!unknown.empty())
    warnings.push_back("classes unknown to training are not scored: " + list_some(unknown));
  return places;
}

BoxScorer::BoxScorer(const Model& model, Device device, Examples* examples)
    : model_(&model),
      examples_(examples),
      detector_(model, device, {.gives_all = true}),
      losses_(
          [frame = model.preprocessing.size](const Tensor& output, const Tensor& truths) {
            const BoxLosses losses = box_losses(output, truths, frame);
            return Tensors{losses.classes, losses.boxes, losses.quality};
          },
          {}),
      outcomes_(model.names.size()),
      truths_(model.names.size()) {}

void BoxScorer::add(const Samples& all, const Communicator& ranks) {
  const std::vector<int64_t> places = match_box_classes(all.boxes, *model_, warnings_);
  const Samples samples = all.select(Share::of(all.count(), ranks).indices());
  detector_.run(samples.pictures, [&](int64_t i, const Detections& found) {
    add_loss(found, samples.boxes.sets[i], places);
    std::vector<LabelledBox> truths;
    std::map<int32_t, int64_t> counts{{0, 0}};
    for (LabelledBox truth : samples.boxes.sets[i]) {
      truth.label = static_cast<int32_t>(places[truth.label]);
      if (truth.label < 0) continue;
      truths.push_back(truth);
      if (truth.kind == LabelledBox::Kind::plain) ++counts[truth.label];
    }
    for (const auto& [label, count] : counts) truths_[label] += static_cast<double>(count);
    if (std::ranges::any_of(counts, [](const auto& of) { return of.second > coco_most_boxes; }))
      ++crowded_;
    const BoxMatching matching = match_boxes(found.boxes, truths);
    // Far more boxes than the picture has objects would only fill the memory.
    for (size_t k = 0; k < found.boxes.size(); ++k) {
      if (matching.outcomes[k].rank < coco_most_boxes + 2 * std::ssize(truths))
        outcomes_[found.boxes[k].label].push_back(matching.outcomes[k]);
    }
    if (examples_) offer_mistakes(samples.pictures, i, found.boxes, truths, matching);
    ++samples_;
  });
}

void BoxScorer::add_loss(const Detections& found, std::span<const LabelledBox> truths,
                         std::span<const int64_t> places) {
  std::vector<float> rows;
  add_true_boxes(rows, truths, found.size, model_->preprocessing, places);
  // Few sizes take few plans.
  const auto slots = static_cast<int64_t>(std::bit_ceil(std::max<size_t>(truths.size(), 64)));
  rows.resize(slots * TrueBoxRow::width, -1);
  const Tensors sums = losses_(found.raw, Tensor::from_values({1, slots, TrueBoxRow::width}, rows));
  loss_ += sums[0].item() + sums[1].item();
  quality_ += sums[2].item();
}

void BoxScorer::offer_mistakes(const PictureSet& pictures, int64_t index,
                               std::span<const FoundBox> found, std::span<const LabelledBox> truths,
                               const BoxMatching& matching) {
  constexpr Colour missed{255, 200, 0}, alarming{255, 30, 30};
  std::optional<Picture> picture;
  const auto describe = [&](const Box& box, Colour colour) {
    if (!picture) picture = pictures.read(index);
    const auto closest = [&](const auto& all, const auto& may_count) {
      const auto overlap = [&](const auto& one) { return may_count(one) ? iou(one.box, box) : 0; };
      const auto best = std::ranges::max_element(all, {}, overlap);
      return best != all.end() && overlap(*best) > 0.25 ? &*best : nullptr;
    };
    const auto label_of = [&](const auto* one) -> std::string {
      if (!one) return "nothing";
      const std::string& name = model_->names[one->label];
      return one->box == box ? name : fmt::format("{}, at IoU {:.2f}", name, iou(one->box, box));
    };
    const FoundBox* given = closest(
        found, [&](const FoundBox& one) { return one.score >= model_->thresholds[one.label]; });
    return Mistake{pictures.name(index), close_up_of(*picture, box, colour),
                   label_of(closest(truths, [](const LabelledBox&) { return true; })),
                   label_of(given) + (given ? fmt::format(" ({:.0f}%)", 100 * given->score) : "")};
  };
  for (size_t k = 0; k < truths.size(); ++k) {
    const auto& [box, label, kind] = truths[k];
    const double score = matching.found_at[k];
    if (kind != LabelledBox::Kind::plain || (score > 0 && score >= model_->thresholds[label]))
      continue;
    // Of those that were not seen at all, the largest are the worst.
    misses_.offer(score > 0 ? -score : box.area(), [&] { return describe(truths[k].box, missed); });
  }
  for (size_t k = 0; k < found.size(); ++k) {
    if (found[k].score >= model_->thresholds[found[k].label] &&
        matching.outcomes[k].is_wrong_at(iou_of_50))
      false_alarms_.offer(found[k].score, [&] { return describe(found[k].box, alarming); });
  }
}

void BoxScorer::pool(const Communicator& ranks) {
  pool_numbers(ranks, samples_, loss_, quality_, crowded_);
  pool_values(ranks, truths_);
  for (std::vector<BoxOutcome>& of_class : outcomes_) pool_lists(ranks, "boxes", of_class);
}

void BoxScorer::sort_outcomes() {
  for (std::vector<BoxOutcome>& of_class : outcomes_)
    std::ranges::stable_sort(of_class, std::greater{}, &BoxOutcome::score);
}

/// The mean over the first `ious`.
double BoxScorer::average_precision(size_t label, int ious, int32_t most_boxes) const {
  double total = 0;
  for (int iou = 0; iou < ious; ++iou)
    total +=
        precision_curve(outcomes_[label], std::llround(truths_[label]), iou, most_boxes).average();
  return total / ious;
}

ClassTable BoxScorer::class_table() const {
  ClassTable table{.names = model_->names,
                   .columns = {{"ap", "AP", proportion},
                               {"ap50", "AP at IoU 0.5", proportion},
                               {"precision", "Precision", rough_percent},
                               {"recall", "Recall", rough_percent},
                               {"threshold", "Threshold", {.decimals = 3}}},
                   .ranking_name = "average precision"};
  for (size_t label = 0; label < outcomes_.size(); ++label) {
    const double threshold = model_->thresholds[label], truths = truths_[label];
    double right = 0, wrong = 0;
    for (const BoxOutcome& outcome : outcomes_[label]) {
      if (outcome.score < static_cast<float>(threshold)) break;
      right += outcome.is_right_at(iou_of_50) ? 1 : 0;
      wrong += outcome.is_wrong_at(iou_of_50) ? 1 : 0;
    }
    table.add_row(std::llround(truths),
                  {{truths > 0, average_precision(label, coco_ious, coco_most_boxes)},
                   {truths > 0, average_precision(label, 1, coco_most_boxes)},
                   {right + wrong > 0, right / (right + wrong)},
                   {truths > 0, right / truths},
                   {true, threshold}});
  }
  return table;
}

/// The mean of all classes, and then the weakest few.
void BoxScorer::add_curves() const {
  constexpr size_t most_classes = 8;
  PrecisionChart mean{"All classes"};
  std::multimap<double, PrecisionChart> by_strength;
  const auto present = static_cast<double>(std::ssize(truths_) - std::ranges::count(truths_, 0));
  for (size_t label = 0; label < truths_.size(); ++label) {
    if (truths_[label] == 0) continue;
    PrecisionChart chart{model_->names[label]};
    for (const auto& [iou, field] : {std::pair{iou_of_50, &PrecisionChart::at_iou_50},
                                     {iou_of_75, &PrecisionChart::at_iou_75}}) {
      const PrecisionCurve curve =
          precision_curve(outcomes_[label], std::llround(truths_[label]), iou, no_most_boxes);
      (chart.*field).assign(curve.precisions.begin(), curve.precisions.end());
      (mean.*field).resize(PrecisionCurve::points);
      for (int k = 0; k < PrecisionCurve::points; ++k)
        (mean.*field)[k] += (chart.*field)[k] / present;
    }
    by_strength.emplace(average_precision(label, coco_ious, no_most_boxes), std::move(chart));
  }
  std::vector<PrecisionChart>& charts = examples_->precision_charts;
  if (by_strength.size() > 1) charts.push_back(std::move(mean));
  for (auto& [strength, chart] : by_strength) {
    if (charts.size() <= most_classes) charts.push_back(std::move(chart));
  }
}

Evaluation BoxScorer::finish() {
  sort_outcomes();
  if (examples_) {
    examples_->misses = misses_.list();
    examples_->false_alarms = false_alarms_.list();
    add_curves();
  }
  const auto mean_ap = [&](int ious, int32_t most_boxes) {
    return mean_over_present(
        truths_, [&](size_t label) { return average_precision(label, ious, most_boxes); });
  };
  Evaluation result{
      .samples = std::llround(samples_),
      .loss = loss_ / std::max(quality_, 1.0),
      .metric = {"map", "mAP", mean_ap(coco_ious, coco_most_boxes), proportion},
      .baseline = {{}, "no boxes", 0, proportion},
      .others = {{"map50", "mAP at IoU 0.5", mean_ap(1, coco_most_boxes), proportion}},
      .classes = class_table(),
      .warnings = warnings_};
  result.headline = fmt::format("mAP {:.4f}", result.metric.value);
  result.remarks = fmt::format("{:.4f} at IoU 0.5", result.others[0].value);
  if (crowded_ == 0) return result;
  const double all = mean_ap(coco_ious, no_most_boxes), all50 = mean_ap(1, no_most_boxes);
  result.others.push_back({"uncapped_map", "mAP of all boxes", all, proportion});
  result.others.push_back({"uncapped_map50", "The same at IoU 0.5", all50, proportion});
  result.remarks += fmt::format("; without COCO's cap of {} boxes of a class, {:.4f} and {:.4f}",
                                coco_most_boxes, all, all50);
  return result;
}

std::vector<double> BoxScorer::best_thresholds() {
  constexpr double fewest = 20;  // fewer would choose by luck
  // A class that is not learnt has its best F1 where nearly every point gives a box.
  constexpr double lowest = 0.05;
  sort_outcomes();
  std::vector<BoxOutcome> all;
  for (const auto& of_class : outcomes_) all.insert(all.end(), of_class.begin(), of_class.end());
  std::ranges::stable_sort(all, std::greater{}, &BoxOutcome::score);
  const double truths = std::reduce(truths_.begin(), truths_.end());
  std::vector<double> thresholds = model_->thresholds;
  const std::optional<double> common = best_box_threshold(all, std::llround(truths));
  if (!common || truths < fewest / 2) return thresholds;
  for (size_t label = 0; label < thresholds.size(); ++label) {
    const auto own = best_box_threshold(outcomes_[label], std::llround(truths_[label]));
    thresholds[label] = std::max(own && truths_[label] >= fewest ? *own : *common, lowest);
  }
  return thresholds;
}

}  // namespace convoy::detail
