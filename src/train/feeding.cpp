#include "train/feeding.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "train/class_matching.hpp"
#include "train/data_warnings.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t mebibyte = 1 << 20;
/// What every device holds. More than this may be streamed.
constexpr int64_t modest_bytes = 512 * mebibyte;

int64_t room_for_data(const Settings& settings, Device device, const Communicator& ranks) {
  if (settings.data_memory) return *settings.data_memory * mebibyte;
  if (device == Device::cpu()) return modest_bytes;
  // The pictures pass through the host on their way.
  return std::min(backend_of(device).memory_bytes() / 3,
                  backend_of(Device::cpu()).memory_bytes() / 4 / std::ssize(neighbours_of(ranks)));
}

Tensor row_targets(const Model& model, const TrainingData& data) {
  const Samples& train = data.train;
  if (model.task == Task::classify)
    return labels_among(train.labels, model.names, data.path.string());
  const int64_t width = model.outputs();
  require_numbers(train, width, data.path.string());
  std::vector<float> scaled;
  scaled.reserve(train.numbers.values.size());
  for (const double value : train.numbers.values) {
    const size_t k = scaled.size() % width;
    scaled.push_back(static_cast<float>((value - model.output_scaling.mean[k]) /
                                        model.output_scaling.deviation[k]));
  }
  return Tensor::from_values({train.count(), width}, scaled);
}

PictureSource patch_source(const Model& model, const SurveyedSamples& train) {
  PictureSource source{train.count(), column_of(train.pictures, train.facts, model.preprocessing)};
  const Preprocessing of_targets = model.target_preprocessing();
  if (train.paired.empty()) {
    source.inputs.size = of_targets.size;  // the input is made from it
    return source;
  }
  PictureColumn paired = column_of(train.paired, train.paired_facts, of_targets);
  paired.grain = model.picture.scale;
  if (model.task == Task::segment) {
    paired.read = [&](int64_t i) { return model.masks.classes_of(train.paired.read(i)); };
    paired.depth = DType::u8;
    paired.channels = 1;
  }
  source.paired = std::move(paired);
  return source;
}

/// An epoch of patches covers about as many pixels as the pictures have, and fills a batch.
Sampler patch_sampler(const PictureSource& source, int64_t reads) {
  constexpr int64_t long_epoch = 1 << 16;
  const int64_t fewest = ceil_div(reads, source.samples);
  const int64_t most = std::max(long_epoch / source.samples, fewest);
  const int64_t pixels_in_a_read =
      source.inputs.size[0] * source.inputs.size[1] * source.patches_per_read;
  std::vector<int64_t> repeats;
  repeats.reserve(source.samples);
  for (const auto& [height, width] : source.inputs.sizes) {
    repeats.push_back(std::clamp(height * width / pixels_in_a_read, fewest, most));
  }
  return Sampler::repeating(repeats, reads);
}

Sampler row_sampler(const Samples& train, const Settings& settings) {
  return settings.balance == true ? Sampler::balanced(train.labels, settings.batch)
                                  : Sampler(train.count(), settings.batch);
}

}  // namespace

PictureColumn column_of(const PictureSet& pictures, const std::vector<PictureFacts>& facts,
                        const Preprocessing& preprocessing) {
  PictureColumn column{
      [&pictures, preprocessing](int64_t i) { return preprocessing.frame(pictures, i); },
      PictureSummary(facts).depth, preprocessing.channels, preprocessing.size};
  if (!preprocessing.fit) {
    for (const PictureFacts& picture : facts) column.sizes.push_back(picture.size);
  } else if (const Tensor array = pictures.whole_array();
             array.defined() && array.shape() == preprocessing.input_shape(array.dim(0)) &&
             preprocessing.float_white == 1) {
    column.array = array;
  }
  return column;
}

Tensor labels_among(const Labels& labels, const std::vector<std::string>& classes,
                    std::string_view origin) {
  const std::vector<int64_t> places = match_classes(labels, classes);
  std::vector<int64_t> matched;
  matched.reserve(labels.indices.size());
  for (const int64_t label : labels.indices) {
    if (places[label] < 0) {
      fail("{} has the label '{}', but the classes are {}", origin, labels.names[label],
           list_some(classes));
    }
    matched.push_back(places[label]);
  }
  return Tensor::from_values({std::ssize(matched)}, matched);
}

Feeding make_feeding(const Model& model, const TrainingData& data, Settings& settings,
                     Device device, const Communicator& ranks, Warnings& warnings) {
  const SurveyedSamples& train = data.train;
  if (model.table) {
    Sampler sampler = row_sampler(train, settings);
    sampler.share_between(ranks);
    const Batch all{model.table->encode(train.table, warnings).to(device),
                    row_targets(model, data).to(device)};
    return {make_row_feed(all, sampler), sampler.reads(), false};
  }

  const bool cuts_patches = answers_by_pixel(model.task);
  PictureSource source =
      cuts_patches
          ? patch_source(model, train)
          : PictureSource{.samples = train.count(),
                          .inputs = column_of(train.pictures, train.facts, model.preprocessing),
                          .targets = row_targets(model, data)};
  if (cuts_patches) {
    // Decoding a picture for one patch would starve the step. The size of the data decides, and not
    // the device, so that every machine trains on the same batches.
    const int64_t filling_all_ranks = std::bit_floor<uint64_t>(settings.batch / ranks.size());
    const int64_t wanted = settings.patches_per_read.value_or(
        source.bytes() > modest_bytes ? std::clamp<int64_t>(filling_all_ranks, 1, 8) : 1);
    settings.patches_per_read = source.patches_per_read = std::gcd(wanted, settings.batch);
  }
  Sampler sampler = cuts_patches ? patch_sampler(source, settings.batch / source.patches_per_read)
                                 : row_sampler(train, settings);
  sampler.share_between(ranks);
  const int64_t batch = sampler.reads() * source.patches_per_read;
  const bool is_there = source.inputs.array.defined() && device == Device::cpu();
  if (is_there || source.bytes() <= room_for_data(settings, device, ranks)) {
    return {make_resident_feed(source, sampler, device), batch, false};
  }
  return {make_streamed_feed(std::move(source), sampler, device), batch, true};
}

}  // namespace convoy::detail
