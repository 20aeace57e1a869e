#include "model/overrides.hpp"

#include "base/errors.hpp"
#include "base/limits.hpp"

namespace convoy::detail {
namespace {

std::vector<double> for_each_channel(std::string_view key, std::vector<double> values,
                                     int64_t channels) {
  if (values.size() == 1) values.assign(channels, double{values[0]});
  if (std::ssize(values) != channels) {
    fail<UsageError>("'{}' has {}, for {}", key, counted(std::ssize(values), "value"),
                     counted(channels, "channel"));
  }
  return values;
}

}  // namespace

void PreprocessingChoices::validate() const {
  const auto [height, width] = size.value_or(Size2{1, 1});
  for (const int64_t side : {height, width}) {
    if (side < 1 || side > limits::frame_side)
      throw AttributeError(
          "size", fmt::format("'size' must be from 1 to {}, not {}", limits::frame_side, side));
  }
  if (height * width > limits::frame_pixels) {
    throw AttributeError("size", fmt::format("a 'size' of {}x{} has more than {} pixels", height,
                                             width, limits::frame_pixels));
  }
}

ModelOverrides ModelOverrides::read(const LocatedAttributes& given) try {
  auto overrides = read_attributes<ModelOverrides>(given.values);
  overrides.input.validate();
  return overrides;
} catch (const AttributeError& error) {
  given.rethrow(error);
}

void ModelOverrides::apply_to(Model& model) const {
  if (task.value_or(model.task) != model.task)
    fail<UsageError>("the model has the task {}", to_string(model.task));
  if (classes && !has_classes(model.task))
    fail<UsageError>("the task {} has no classes to name", to_string(model.task));
  if (classes) model.names = *classes;
  model.text = text;

  const auto& [size, fit, filter, crop_fraction, mean, deviation] = input;
  const bool frames = fit || filter || crop_fraction;
  if (model.table && (frames || size || mean || deviation))
    fail<UsageError>("the model takes a table, so it has no pictures to preprocess");
  if (frames && answers_by_pixel(model.task))
    fail<UsageError>("the task {} takes pictures at their own size", to_string(model.task));
  Preprocessing& prepared = model.preprocessing;
  if (size) prepared.size = *size;
  if (fit || crop_fraction) {
    prepared.fit = fit.value_or(Fit::crop);
    prepared.crop_fraction = crop_fraction.value_or(fit == Fit::crop ? prepared.crop_fraction : 1);
  }
  if (filter) prepared.filter = *filter;
  const int64_t channels = prepared.scaling.channels();
  if (mean) prepared.scaling.mean = for_each_channel("mean", *mean, channels);
  if (deviation) prepared.scaling.deviation = for_each_channel("deviation", *deviation, channels);

  if ((output_mean || output_deviation) && has_classes(model.task))
    fail<UsageError>("the task {} gives classes, which have no units", to_string(model.task));
  Scaling& output = model.output_scaling;
  if (output_mean) output.mean = for_each_channel("output_mean", *output_mean, output.channels());
  if (output_deviation)
    output.deviation = for_each_channel("output_deviation", *output_deviation, output.channels());
}

}  // namespace convoy::detail
