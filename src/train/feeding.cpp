#include "train/feeding.hpp"

#include <algorithm>

namespace convoy::detail {
namespace {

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
  return settings.balance ? Sampler::balanced(train.strata(), settings.batch)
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

PictureSource patch_source(const Model& model, const SurveyedSamples& train) {
  PictureSource source{train.count(), column_of(train.pictures, train.facts, model.preprocessing)};
  const Preprocessing of_targets = model.target_preprocessing();
  if (train.paired.empty()) {
    source.inputs.size = of_targets.size;  // the input is made from it
    return source;
  }
  PictureColumn paired = column_of(train.paired, train.paired_facts, of_targets);
  paired.grain = model.picture.scale;
  if (train.are_masks) {
    paired.read = [&](int64_t i) { return model.masks.classes_of(train.paired.read(i)); };
    paired.depth = DType::u8;
    paired.channels = 1;
  }
  source.paired = std::move(paired);
  return source;
}

Feeding make_feeding(const Model& model, const TrainingData& data, const Settings& settings,
                     Device device, const Communicator& ranks, Warnings& warnings) {
  const SurveyedSamples& train = data.train;
  const Tensor targets = whole(*model.task).encode_targets(model, train, data.path.string());
  if (model.table) {
    Sampler sampler = row_sampler(train, settings);
    sampler.share_between(ranks);
    const Batch all{model.table->encode(train.table, warnings).to(device), targets.to(device)};
    return {make_row_feed(all, sampler), sampler.reads(), false};
  }

  const bool cuts_patches = model.task->is_dense();
  PictureSource source =
      cuts_patches
          ? patch_source(model, train)
          : PictureSource{.samples = train.count(),
                          .inputs = column_of(train.pictures, train.facts, model.preprocessing),
                          .targets = targets};
  if (cuts_patches) source.patches_per_read = std::max<int64_t>(settings.patches_per_read, 1);
  Sampler sampler = cuts_patches ? patch_sampler(source, settings.batch / source.patches_per_read)
                                 : row_sampler(train, settings);
  sampler.share_between(ranks);
  const int64_t batch = sampler.reads() * source.patches_per_read;
  const bool is_there = source.inputs.array.defined() && device == Device::cpu();
  if (is_there || source.bytes() <= settings.data_memory << 20)
    return {make_resident_feed(source, sampler, device), batch, false};
  return {make_streamed_feed(std::move(source), sampler, device), batch, true};
}

}  // namespace convoy::detail
