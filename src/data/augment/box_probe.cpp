// Tries augmentations on the objects that boxes hold.
#include <algorithm>
#include <cmath>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "data/augment/thumbnails.hpp"
#include "data/reading.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

struct Objects {
  /// A small picture of each, and its label.
  SurveyedSamples samples;
  /// The logarithm of each one's side, in the frame.
  std::vector<float> sizes;
};

/// Some of each class, from few pictures.
Objects objects_in(const SurveyedSamples& train, const Preprocessing& input) {
  constexpr size_t most_pictures = 96;
  const Boxes& boxes = train.boxes;
  std::vector<int64_t> room(boxes.names.size(),
                            std::max<int64_t>(256 / std::ssize(boxes.names), 12));
  std::vector<std::pair<int64_t, std::vector<LabelledBox>>> chosen;
  for (const int64_t i : distinct_samples(train)) {
    std::vector<LabelledBox> own;
    std::ranges::copy_if(boxes.sets[i], std::back_inserter(own), [&](const LabelledBox& box) {
      return box.kind == LabelledBox::Kind::plain && room[box.label]-- > 0;
    });
    if (!own.empty()) chosen.emplace_back(i, std::move(own));
    if (chosen.size() == most_pictures) break;
  }
  Objects objects;
  std::vector<Picture> pictures;
  std::vector<size_t> firsts;
  for (const auto& [i, own] : chosen) {
    firsts.push_back(objects.sizes.size());
    const FrameMap map({.size = train.facts[i].size}, input.size, *input.fit);
    for (const LabelledBox& box : own) {
      objects.sizes.push_back(std::log(map.to_frame(box.box).area()) / 2);
      objects.samples.labels.indices.push_back(box.label);
    }
  }
  pictures.resize(objects.sizes.size());
  for_each_in_parallel(std::ssize(chosen), [&](int64_t k) {
    const auto& [i, own] = chosen[k];
    const Tensor frame = input.frame(train.pictures, i);
    const FrameMap map({.size = train.facts[i].size}, input.size, *input.fit);
    for (size_t place = firsts[k]; const LabelledBox& box : own) {
      pictures[place++].pixels =
          fit_to_frame(cut_out(frame, region_around(map.to_frame(box.box), input.size)),
                       {thumbnail_side / 2, thumbnail_side / 2}, Fit::stretch);
    }
  });
  for (const Picture& picture : pictures)
    objects.samples.facts.push_back(PictureFacts::of(picture));
  objects.samples.labels.names = boxes.names;
  objects.samples.pictures = PictureSet("objects", std::move(pictures));
  return objects;
}

}  // namespace

Augmentation keeping_boxes(Augmentation wanted, const SurveyedSamples& train,
                           const Preprocessing& preprocessing) {
  const auto [objects, sizes] = objects_in(train, preprocessing);
  const std::vector<int64_t>& classes = objects.labels.indices;
  if (classes.empty() || std::ranges::min(classes) == std::ranges::max(classes)) return wanted;
  const Preprocessing as_they_are{.channels = preprocessing.channels,
                                  .size = objects.facts.front().size,
                                  .depth = std::nullopt};
  wanted.flip = keeping_labels({.flip = wanted.flip}, objects, objects.labels, as_they_are).flip;

  // Classes may look alike, and differ only in their sizes or their brightness.
  const std::vector<int64_t> all = Share{0, objects.count()}.indices();
  const Tensor pictures = thumbnails_of(objects.pictures, all, as_they_are, as_they_are.size);
  const double middle = mean(pictures).item();
  const double unit = std::sqrt(sum_squares(pictures - middle).item() / std::ssize(all)) + 1e-12;
  const Tensor sides = Tensor::from_values({objects.count(), 1}, sizes);
  const auto features_of = [&](const Tensor& seen, double zoom) {
    return concat({(flatten(seen) - middle) / unit, sides + std::log(zoom)});
  };
  const ProbeSamples samples{features_of(pictures, 1), classes, all};
  const auto [least, most] = wanted.zoom;
  if (wanted.zooms() &&
      confuses_classes(samples, {features_of(pictures, least), features_of(pictures, most)}))
    wanted.zoom = {1, 1};
  Tensors jittered;
  for (int64_t step = 0; step < 4 && wanted.colour > 0; ++step) {
    jittered.push_back(features_of(apply_op(JitterColours{wanted.colour, middle}, pictures,
                                            make_clock(0, step, Device::cpu())),
                                   1));
  }
  if (!jittered.empty() && confuses_classes(samples, jittered)) wanted.colour = 0;
  return wanted;
}

}  // namespace convoy::detail
