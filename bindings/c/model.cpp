#include "convoy/model.hpp"

#include "boundary.hpp"
#include "graph/tensor_type.hpp"

struct convoy_model {
  explicit convoy_model(convoy::Model loaded)
      : model(std::move(loaded)),
        task(model.task()),
        input_shape(model.input_shape()),
        names(pointers_to(model.names())),
        warnings(pointers_to(model.warnings())),
        info{sizeof(info),
             task.c_str(),
             names.size(),
             names.data(),
             input_shape.size(),
             input_shape.data(),
             warnings.size(),
             warnings.data(),
             model.thresholds().empty() ? nullptr : model.thresholds().data()} {}

  static std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
    std::vector<const char*> pointers(texts.size());
    std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
    return pointers;
  }

  convoy::Model model;
  std::string task;
  convoy::Shape input_shape;
  std::vector<const char*> names;
  std::vector<const char*> warnings;
  convoy_model_info info;
};

namespace convoy::detail::c {
namespace {

// The sizes of the first release. They stay as they are when a struct grows.
constexpr size_t first_options_size = offsetof(convoy_model_options, bfloat16) + sizeof(int64_t);
constexpr size_t first_pixels_size = offsetof(convoy_pixels, type) + sizeof(int32_t);

/// In the order of convoy_pixel_format, and of convoy_pixel_type.
constexpr std::array formats{PixelFormat::rgb,  PixelFormat::bgr,  PixelFormat::grey,
                             PixelFormat::rgba, PixelFormat::bgra, PixelFormat::grey_alpha};
constexpr std::array types{DType::u8, DType::u16, DType::f32};

ModelOptions options_of(const convoy_model_options* given) {
  if (!given) return {};
  const auto options = read_sized(given, first_options_size, "convoy_model_options");
  return {Device::parse(options.device ? options.device : "cpu"), options.bfloat16 != 0,
          or_empty(options.overrides), options.tile, options.embed != 0};
}

Pixels pixels_of(const convoy_pixels* given) {
  const auto pixels = read_sized(given, first_pixels_size, "convoy_pixels");
  const auto chosen = [](const auto& choices, int32_t number, std::string_view kind) {
    if (number < 0 || number >= std::ssize(choices))
      fail<UsageError>("there is no pixel {} {}", kind, number);
    return choices.at(number);
  };
  return {pixels.data,
          pixels.height,
          pixels.width,
          chosen(formats, pixels.format, "format"),
          chosen(types, pixels.type, "type"),
          pixels.row_bytes};
}

/// A prediction, with the memory that it points to.
class Answer : public convoy_prediction {
 public:
  Answer(Shape sizes, std::vector<float> numbers, std::vector<convoy_box> found = {})
      : convoy_prediction{},
        shape_(std::move(sizes)),
        values_(std::move(numbers)),
        boxes_(std::move(found)) {
    *static_cast<convoy_prediction*>(this) = {sizeof(convoy_prediction), values_.data(),
                                              values_.size(), shape_.size(), shape_.data()};
    boxes = boxes_.data();
    box_count = boxes_.size();
  }

  /// `levels` is [H, W, C].
  explicit Answer(const Tensor& levels) : convoy_prediction{sizeof(convoy_prediction)} {
    constexpr std::array by_channels{CONVOY_GREY, CONVOY_GREY_ALPHA, CONVOY_RGB, CONVOY_RGBA};
    const DType type = levels.dtype();
    const void* data = nullptr;
    if (type == DType::u8) data = (bytes_ = levels.to_values<uint8_t>()).data();
    if (type == DType::u16) data = (words_ = levels.to_values<uint16_t>()).data();
    if (type == DType::f32) data = (values_ = levels.to_values()).data();
    pixels_ = {sizeof(pixels_),
               data,
               levels.dim(1),
               levels.dim(0),
               levels.dim(1) * levels.dim(2) * bytes_of(type),
               by_channels.at(levels.dim(2) - 1),
               static_cast<int32_t>(std::ranges::find(types, type) - types.begin())};
    picture = &pixels_;
  }

 private:
  Shape shape_;
  std::vector<float> values_;
  std::vector<convoy_box> boxes_;
  std::vector<uint8_t> bytes_;
  std::vector<uint16_t> words_;
  convoy_pixels pixels_{};
};

Answer* answer_of(const std::vector<Prediction>& predictions, const convoy_model& model) {
  if (!predictions.empty() && predictions.front().picture.defined()) {
    if (predictions.size() > 1)
      fail<UsageError>("this model takes one picture at a time, not {}", predictions.size());
    const Tensor& picture = predictions.front().picture;
    // No pixel format describes more.
    if (picture.dim(2) > 4) return new Answer(picture.shape(), picture.to_values());
    return new Answer(picture);
  }
  std::vector<float> values;
  std::vector<convoy_box> boxes;
  for (int64_t sample = 0; const Prediction& one : predictions) {
    values.insert(values.end(), one.values.begin(), one.values.end());
    for (const Detection& box : one.boxes)
      boxes.push_back(
          {sample, box.left, box.top, box.right, box.bottom, box.score, box.class_index});
    ++sample;
  }
  const int64_t width =
      predictions.empty() ? std::ssize(model.names) : std::ssize(predictions.front().values);
  return new Answer({std::ssize(predictions), width}, std::move(values), std::move(boxes));
}

/// Sets `*result`, which is null after a failure.
template <class Result, class Make>
convoy_status produce(Result** result, const Make& make) {
  return guarded([&] {
    *required(result, "the place for the result") = nullptr;
    *result = make();
  });
}

}  // namespace
}  // namespace convoy::detail::c

using namespace convoy::detail::c;

convoy_status convoy_model_load(const char* path, const convoy_model_options* options,
                                convoy_model** model) {
  return produce(model, [&] {
    return new convoy_model(convoy::Model(required(path, "the path"), options_of(options)));
  });
}

convoy_status convoy_model_load_memory(const void* file, size_t bytes,
                                       const convoy_model_options* options, convoy_model** model) {
  return produce(model, [&] {
    const std::span contents(static_cast<const std::byte*>(required(file, "the file")), bytes);
    return new convoy_model(convoy::Model::from_memory(contents, options_of(options)));
  });
}

void convoy_model_free(convoy_model* model) { delete model; }

const convoy_model_info* convoy_model_describe(const convoy_model* model) {
  return model ? &model->info : nullptr;
}

convoy_status convoy_predict_file(const convoy_model* model, const char* path,
                                  convoy_prediction** prediction) {
  return produce(prediction, [&] {
    const std::filesystem::path file = required(path, "the path");
    const convoy_model& loaded = *required(model, "the model");
    return answer_of(loaded.model.predict(file), loaded);
  });
}

convoy_status convoy_predict_pixels(const convoy_model* model, const convoy_pixels* pixels,
                                    convoy_prediction** prediction) {
  return produce(prediction, [&] {
    const convoy_model& loaded = *required(model, "the model");
    return answer_of({loaded.model.predict(pixels_of(pixels))}, loaded);
  });
}

convoy_status convoy_predict_tensor(const convoy_model* model, const float* values,
                                    const int64_t* shape, size_t rank,
                                    convoy_prediction** prediction) {
  using namespace convoy;
  return produce(prediction, [&] {
    if (rank > detail::max_rank) detail::fail<ShapeError>("a tensor cannot have {} axes", rank);
    const std::span axes(required(shape, "the shape"), rank);
    const Shape sizes(axes.begin(), axes.end());
    const int64_t count = detail::TensorType(DType::f32, sizes).size();
    const std::span given(required(values, "the tensor"), static_cast<size_t>(count));
    const std::vector<float> numbers(given.begin(), given.end());
    const Tensor output =
        required(model, "the model")->model.run({Tensor::from_values(sizes, numbers)}).front();
    return new Answer(output.shape(), output.to_values());
  });
}

void convoy_prediction_free(convoy_prediction* prediction) {
  delete static_cast<Answer*>(prediction);
}
