// The public functions of convoy/files.hpp, over the readers and the model file.
#include "convoy/files.hpp"

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "data/pictures/picture.hpp"
#include "graph/tensor_data.hpp"
#include "model/model_file.hpp"
#include "model/open_model.hpp"
#include "model/outputs.hpp"
#include "nn/module_state.hpp"
#include "train/feeding.hpp"
#include "train/inputs.hpp"
#include "train/resolve.hpp"

namespace convoy {

using namespace detail;

namespace {

constexpr std::string_view remove_it_first = "remove it first, or choose another name";

const ModelTask& classifier() { return *task_called("classify"); }

}  // namespace

LabelledPictures read_pictures(const std::filesystem::path& path, Device device) {
  const Request asked{{{.task = id_of(classifier())}}};
  const auto [task, data] = load_training_data(open_data(path, asked, {}), asked, {}, {});
  if (data.table) fail("{} holds a table, and no pictures", path.string());
  const Preprocessing input = default_preprocessing(*task, data.train);
  const std::vector<std::string>& classes = data.train.labels.names;
  const auto dataset_of = [&](const SurveyedSamples& samples) {
    return Dataset{
        column_of(samples.pictures, samples.facts, input).read_all(samples.count()).to(device),
        labels_among(samples.labels, classes, path.string()).to(device), input.normalizer(device)};
  };
  return {
      dataset_of(data.train),
      dataset_of(data.validation),
      {input.channels, input.size[0], input.size[1], input.scaling.mean, input.scaling.deviation},
      classes};
}

void save(const std::filesystem::path& path, nn::Module& module, const PictureFormat& format,
          const std::vector<std::string>& classes) {
  const Device device = detail::device_holding(module);
  detail::Model model{.task = &classifier(),
                      .preprocessing = {format.channels,
                                        {format.height, format.width},
                                        Fit::pad,
                                        {format.mean, format.deviation}},
                      .names = classes};
  model.preprocessing.validate();
  model.network = std::make_shared<Network>(Network::record(module, model.input_type(2), device));
  model.network->expose_logits();
  if (const TensorType scores = model.network->infer_output(model.input_type(2), device);
      classes.empty() && scores.rank() == 2) {
    model.names = numbered_classes(scores.dim(1));
  }
  model.validate(device);
  require_replaceable(path, Role::model, remove_it_first);
  save_model(path, model);
}

void save(const std::filesystem::path& path, nn::Module& module, const Tensor& example) {
  require_replaceable(path, Role::model, remove_it_first);
  save_network(path, Network::record(module, {example.dtype(), example.shape()}, example.device()));
}

std::unique_ptr<nn::Module> load(const std::filesystem::path& path, Device device) {
  return std::make_unique<Network>(open_network(path, device));
}

void write_png(const std::filesystem::path& path, const Tensor& picture) {
  if (picture.rank() != 3 || (picture.dim(0) != 1 && picture.dim(0) != 3) || picture.size() == 0) {
    fail<ShapeError>("write_png: {} is not [1, H, W] or [3, H, W]", type_of(picture));
  }
  if (summary(picture).has_nan) fail("write_png: the picture has values that are not numbers");
  const Tensor levels = clamp01(picture.to(DType::f32)) * 255 + 0.5;
  const Tensor pixels = reshape(levels, {1, picture.dim(0), picture.dim(1), picture.dim(2)});
  require_replaceable(path, Role::picture, remove_it_first);
  write_picture_as_png(path, {pixels.to(DType::u8).to(Device::cpu())});
}

}  // namespace convoy
