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
  picture.degradation.validate();
  if (model.task->form() == AnswerForm::mask) {
    model.masks.validate();
    if (model.masks.values.size() != model.names.size()) {
      fail("the masks have {} classes, and there are {} names for them", model.masks.values.size(),
           model.names.size());
    }
  }
}

std::string needed_by(const Model& model, const Shape& sample) {
  if (model.task->form() == AnswerForm::row && model.task->takes("classes"))
    return fmt::format("there are {} classes", model.outputs());
  return fmt::format("the task, {}, needs {}", model.task->name(), to_string(sample));
}

}  // namespace

TensorType Model::input_type(int64_t batch) const {
  return {DType::f32, table ? Shape{batch, table->width()} : preprocessing.input_shape(batch)};
}

TensorType Model::given_type(int64_t batch) const {
  TensorType type = input_type(batch);
  if (!table) type.shape[1] = preprocessing.channels;
  return type;
}

TensorFunction Model::normalizer(Device device) const {
  return table ? std::identity{} : preprocessing.normalizer(device);
}

Preprocessing Model::target_preprocessing() const {
  const auto [height, width] = preprocessing.size;
  return {.channels = task->answer_channels(*this),
          .size = {height * picture.scale, width * picture.scale},
          .fit = std::nullopt,
          .float_white = picture.float_white,
          .depth = std::nullopt};
}

bool Model::makes_measurements() const {
  return task->form() == AnswerForm::picture &&
         (picture.is_float || !is_grey_or_rgb(task->answer_channels(*this)));
}

ReadOptions Model::read_options() const {
  ReadOptions options{.format = table ? &*table : nullptr,
                      .text = text,
                      .input_levels = preprocessing.levels(),
                      .classes = names,
                      .mask_values = masks.values,
                      .takes_last_column = is_of_a_format_1_run()};
  if (picture.is_float) {
    options.target_levels = {DType::f32, picture.float_white};
  } else if (const std::optional<DType> depth =
                 depth_implied_by(picture.peak, picture.float_white)) {
    options.target_levels = {*depth, picture.float_white};
  } else if (!picture.is_deep) {
    options.target_levels = options.input_levels;
  }
  return options;
}

void Model::validate(Device device) const {
  table ? table->validate() : preprocessing.validate();
  const bool takes_any_size = !table && !preprocessing.fit;
  if (takes_any_size != task->is_dense())
    fail("the preprocessing does not suit the task, {}", task->name());
  task->validate(*this);
  if (task->paints()) validate_picture_output(*this);
  require_output(network->infer_output(input_type(2), device));
}

void Model::require_output(const TensorType& output) const {
  const Shape sample = task->output_shape(*this);
  const Shape given(output.shape.begin() + std::min(output.rank(), 1), output.shape.end());
  if (given != sample || output.dim(0) != 2 || output.dtype != DType::f32) {
    fail<ShapeError>("the network's last layer gives {} for each {}, but {}", to_string(given),
                     table ? "row" : "picture", needed_by(*this, sample));
  }
}

}  // namespace convoy::detail
