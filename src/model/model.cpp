#include "model/model.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

void validate_picture_output(const Model& model) {
  constexpr int64_t largest_scale = 16;
  const PictureOutput& picture = model.picture;
  if (picture.scale < 1 || picture.scale > largest_scale) {
    fail("the scale must be from 1 to {}, not {}", largest_scale, picture.scale);
  }
  if (!(picture.peak > 0) || !(picture.float_white > 0) ||
      (!picture.noise.empty() && picture.noise.size() != 2)) {
    fail("the description of the model's pictures is damaged");
  }
  if (model.task == Task::segment) {
    model.masks.validate();
    if (model.masks.values.size() != model.names.size()) {
      fail("the masks have {} classes, and there are {} names for them", model.masks.values.size(),
           model.names.size());
    }
  }
}

std::string needed_by(const Model& model, const Shape& sample) {
  if (model.task == Task::classify) return fmt::format("there are {} classes", model.outputs());
  return fmt::format("the task, {}, needs {}", to_string(model.task), to_string(sample));
}

}  // namespace

std::vector<std::string> numbered_classes(int64_t count) {
  std::vector<std::string> names(count);
  for (size_t label = 0; label < names.size(); ++label) names[label] = std::to_string(label);
  return names;
}

TensorType Model::input_type(int64_t batch) const {
  return {DType::f32, table ? Shape{batch, table->width()} : preprocessing.input_shape(batch)};
}

int64_t Model::outputs() const {
  if (!makes_pictures(task)) return std::ssize(names);
  if (task == Task::colorize) return 2;
  return task == Task::translate ? output_scaling.channels() : preprocessing.channels;
}

TensorFunction Model::normalizer(Device device) const {
  return table ? std::identity{} : preprocessing.normalizer(device);
}

Preprocessing Model::target_preprocessing() const {
  const auto [height, width] = preprocessing.size;
  return {.channels = task == Task::colorize ? 3 : outputs(),
          .size = {height * picture.scale, width * picture.scale},
          .fit = std::nullopt,
          .float_white = picture.float_white,
          .depth = std::nullopt};
}

ReadOptions Model::read_options() const {
  ReadOptions options{
      .format = table ? &*table : nullptr, .text = text, .input_levels = preprocessing.levels()};
  if (const std::optional<DType> depth = depth_implied_by(picture.peak, picture.float_white)) {
    options.target_levels = {*depth, picture.float_white};
  } else if (!picture.is_deep) {
    options.target_levels = options.input_levels;
  }
  return options;
}

void Model::validate(Device device) const {
  table ? table->validate() : preprocessing.validate();
  const bool takes_any_size = !table && !preprocessing.fit;
  if (takes_any_size != answers_by_pixel(task) ||
      preprocessing.lightness != (task == Task::colorize)) {
    fail("the preprocessing does not suit the task, {}", to_string(task));
  }
  if (!has_classes(task)) output_scaling.validate(outputs());
  Shape sample{outputs()};
  if (answers_by_pixel(task)) {
    validate_picture_output(*this);
    for (const int64_t side : preprocessing.size) sample.push_back(side * picture.scale);
  }

  const TensorType output = network->infer_output(input_type(2), device);
  const Shape given(output.shape.begin() + std::min(output.rank(), 1), output.shape.end());
  if (given != sample || output.dim(0) != 2 || output.dtype != DType::f32) {
    fail<ShapeError>("the network's last layer gives {} for each {}, but {}", to_string(given),
                     table ? "row" : "picture", needed_by(*this, sample));
  }
}

}  // namespace convoy::detail
