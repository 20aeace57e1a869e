#include "model/picture_task.hpp"

#include "convoy/ops.hpp"

namespace convoy::detail {

Tensor enlarge(const Tensor& pictures, int64_t scale) {
  if (scale == 1) return pictures;
  return rescale(pictures, static_cast<double>(scale), {Interpolation::bicubic});
}

PictureTask::PictureTask(const Model& model, Device device)
    : task_(model.task),
      output_(model.picture),
      output_channels_(model.outputs()),
      keeps_channels_(model.outputs() == model.preprocessing.channels),
      to_floats_(unit_floats(model.preprocessing.channels, device)),
      normalize_target_(model.output_scaling.normalizer(device)),
      restore_output_(model.output_scaling.restorer(device)) {}

Tensor PictureTask::degrade(const Tensor& clean) const {
  Tensor x = to_floats_(clean);
  if (task_ == Task::upscale) {
    const Pair size(x.dim(2) / output_.scale, x.dim(3) / output_.scale);
    return clamp(resize(x, size, {Interpolation::bicubic, true}), 0, output_.peak);
  }
  if (task_ != Task::denoise) return x;
  const double least = output_.noise.at(0) / 255 * output_.peak;
  const double most = output_.noise.at(1) / 255 * output_.peak;
  const Tensor noise = randn(x.shape(), DType::f32, x.device());
  if (least == most) return x + noise * least;
  const Tensor uniform = normal_cdf(randn({x.dim(0), 1, 1, 1}, DType::f32, x.device()));
  return x + noise * (uniform * (most - least) + least);
}

Tensor PictureTask::target_for(const Tensor& truth) const {
  if (task_ != Task::colorize) return normalize_target_(truth);
  return normalize_target_(colours_of(to_floats_(truth)));
}

Tensor PictureTask::with_colours(const Tensor& inputs, const Tensor& a_and_b) const {
  return lab_to_rgb(concat({lightness_of(to_floats_(inputs)), a_and_b}));
}

Tensor PictureTask::finish(const Tensor& inputs, const Tensor& output) const {
  const Tensor restored = restore_output_(output);
  return task_ == Task::colorize ? with_colours(inputs, restored) : restored;
}

Tensor PictureTask::baseline(const Tensor& inputs) const {
  const Tensor x = to_floats_(inputs);
  if (task_ == Task::colorize) return with_colours(x, zeros(x, 2));
  return keeps_channels_ ? enlarge(x, output_.scale) : restore_output_(zeros(x, output_channels_));
}

std::string PictureTask::baseline_name() const {
  if (task_ == Task::upscale) return "bicubic";
  if (task_ == Task::denoise) return "the noisy pictures";
  if (task_ == Task::colorize) return "the grey pictures";
  return keeps_channels_ ? "the inputs" : "the mean colour";
}

}  // namespace convoy::detail
