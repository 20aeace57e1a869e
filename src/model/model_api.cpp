// The public class of convoy/model.hpp, over the predictor and the painter.
#include "base/errors.hpp"
#include "convoy/model.hpp"
#include "data/layouts/array_samples.hpp"
#include "model/caller_pixels.hpp"
#include "model/detector.hpp"
#include "model/embedding.hpp"
#include "model/onnx_model.hpp"
#include "model/open_model.hpp"
#include "model/painter.hpp"
#include "model/predict_files.hpp"
#include "model/predictor.hpp"
#include "nn/recipe.hpp"
#include "plan/program.hpp"

namespace convoy {

namespace detail {
namespace {

Body own_graph_of(const Model& model, Device device) {
  const Shape expected = model.given_type(1).shape;
  return [=, &model, answer = compile_inference(answers_of(model, device), model.bfloat16)](
             const Tensors& inputs) {
    if (inputs.size() != 1) fail<ShapeError>("the model takes 1 input, and not {}", inputs.size());
    const Tensor& x = inputs.front();
    const std::string usual = fmt::format("the model takes floats [N, {}]{}",
                                          fmt::join(std::span(expected).subspan(1), ", "),
                                          expected.size() == 2 ? "" : " from 0 to 1");
    const bool finds_boxes = model.task->finds_boxes();
    if (!is_float(x.dtype()) || x.rank() != std::ssize(expected) || x.dim(1) != expected[1] ||
        (finds_boxes && size_of(x) != model.preprocessing.size))
      fail<ShapeError>("{}, and not {}", usual, type_of(x));
    try {
      const Tensor y = answer(x.to(DType::f32).to(device));
      return Tensors{finds_boxes ? rows_of_boxes(y, model.thresholds) : y};
    } catch (const ShapeError& error) {
      fail<ShapeError>("{}, and not {}: {}", usual, type_of(x), error.what());
    }
  };
}

/// Floats from 0 to 255 would give a confident and wrong answer.
void require_within_reach_of_white(const PictureSet& pictures, const Preprocessing& preprocessing) {
  constexpr double far = 16;
  for (int64_t i = 0; i < pictures.count(); ++i) {
    const Tensor pixels = pictures.read(i).pixels;
    if (pixels.dtype() != DType::f32) continue;
    const float brightest = std::ranges::max(levels_of<float>(pixels));
    if (brightest > far * preprocessing.float_white) {
      fail("{} has floats up to {}, and for this model white is {}", pictures.name(i), brightest,
           preprocessing.float_white);
    }
  }
}

}  // namespace

class LoadedModel {
 public:
  LoadedModel(const Readable& source, const ModelOptions& options) : device_(options.device) {
    device_.synchronize();  // so that its absence is not blamed on the file
    if (options.bfloat16 && device_ == Device::cpu())
      fail<UsageError>("the CPU does not compute in bfloat16");
    if (options.tile < 0) fail<UsageError>("a tile's side cannot be {}", options.tile);
    const RecipeFile given = parse_recipe(options.overrides, "overrides");
    if (!given.layers.empty()) fail<UsageError>("a model's layers cannot be overridden");
    const Choices overrides = Choices::read(given.settings, Setting::for_models);
    if (looks_like_onnx(source) && !options.embed)
      run = load_foreign_graph(source, device_, options.bfloat16);
    try {
      model_ = open_model(source, overrides, device_, warnings);
      if (options.embed) model_ = embedder_of(*model_, device_);
      model_->bfloat16 = options.bfloat16;
      if (options.tile > 0) require_tiles_for(*model_, options.tile);
      if (!run) run = own_graph_of(*model_, device_);
      if (model_->task->paints()) {
        painter_.emplace(*model_, device_, options.tile > 0 ? options.tile : Tiler::usual_side);
      } else if (model_->task->finds_boxes()) {
        detector_.emplace(*model_, device_, DetectorOptions{.tile_side = options.tile});
      } else {
        predictor_.emplace(*model_, device_);
      }
    } catch (const Error& error) {
      // A graph that has no task, or whose results are no pictures, can still be run.
      if (!run || (!model_ && !given.settings.values.empty())) throw;
      refusal_ = error.what();
    }
  }

  [[nodiscard]] const std::optional<Model>& model() const { return model_; }

  /// Throws unless it can predict.
  [[nodiscard]] const Model& usable() const {
    if (!refusal_.empty()) fail("{}; it can be run, but cannot predict", refusal_);
    return *model_;
  }

  [[nodiscard]] std::vector<Prediction> predict(const Samples& samples,
                                                std::string_view origin) const {
    require_inputs_for(usable(), samples, origin);
    if (detector_) return detect(samples.pictures);
    return painter_ ? paint(samples.pictures) : answer(samples);
  }

  [[nodiscard]] std::vector<Prediction> predict_in_memory(const Samples& samples) const {
    require_within_reach_of_white(samples.pictures, usable().preprocessing);
    return predict(samples, "the input");
  }

  Body run;
  Warnings warnings;

 private:
  [[nodiscard]] std::vector<Prediction> answer(const Samples& samples) const {
    const auto name = sample_namer(*model_, samples);
    std::vector<Prediction> predictions;
    const auto add = [&](int64_t i, const RowOutputs& row) {
      Verdict verdict = model_->task->verdict(*model_, row.answer);
      predictions.push_back({.input = name(i),
                             .values = {row.answer.begin(), row.answer.end()},
                             .labels = std::move(verdict.labels),
                             .score = verdict.score});
    };
    Warnings unheard;
    predictor_->run(samples, add, unheard);
    return predictions;
  }

  [[nodiscard]] std::vector<Prediction> paint(const PictureSet& pictures) const {
    std::vector<Prediction> predictions;
    painter_->paint(pictures, {}, [&](const Painter::Results& results) {
      for (const auto& [index, picture] : results)
        predictions.push_back({.input = pictures.name(index), .picture = interleaved(picture)});
    });
    return predictions;
  }

  [[nodiscard]] std::vector<Prediction> detect(const PictureSet& pictures) const {
    std::vector<Prediction> predictions;
    detector_->run(pictures, [&](int64_t i, const Detections& found) {
      std::vector<Detection>& boxes = predictions.emplace_back(Prediction{pictures.name(i)}).boxes;
      boxes.reserve(found.boxes.size());
      for (const auto& [box, score, label] : found.boxes)
        boxes.push_back(
            {box.left, box.top, box.right, box.bottom, score, label, model_->names[label]});
    });
    return predictions;
  }

  Device device_;
  std::optional<Model> model_;
  std::optional<Predictor> predictor_;
  std::optional<Painter> painter_;
  std::optional<Detector> detector_;
  std::string refusal_;
};

}  // namespace detail

Model::Model(const std::filesystem::path& path, const ModelOptions& options)
    : Model(std::make_shared<const detail::LoadedModel>(path, options)) {}

Model Model::from_memory(std::span<const std::byte> file, const ModelOptions& options) {
  const detail::Readable source("the model in memory",
                                {reinterpret_cast<const char*>(file.data()), file.size()});
  return Model(std::make_shared<const detail::LoadedModel>(source, options));
}

std::string Model::task() const {
  return std::string(loaded_->model() ? loaded_->model()->task->name() : "none");
}

const std::vector<std::string>& Model::names() const {
  static const std::vector<std::string> none;
  return loaded_->model() ? loaded_->model()->names : none;
}

const std::vector<double>& Model::thresholds() const {
  static const std::vector<double> none;
  return loaded_->model() ? loaded_->model()->thresholds : none;
}

Shape Model::input_shape() const {
  const std::optional<detail::Model>& model = loaded_->model();
  if (!model) return {};
  if (model->table) return {model->table->width()};
  const auto [height, width] = model->preprocessing.size;
  return {model->preprocessing.channels, height, width};
}

const std::vector<std::string>& Model::warnings() const { return loaded_->warnings; }

std::vector<Prediction> Model::predict(const std::filesystem::path& path) const {
  const std::vector<detail::Input> inputs = read_inputs_for(loaded_->usable(), {path}, false);
  return loaded_->predict(inputs.front().samples, path.string());
}

Prediction Model::predict(const Pixels& picture) const {
  return predict(std::span(&picture, 1)).front();
}

std::vector<Prediction> Model::predict(std::span<const Pixels> pictures) const {
  std::vector<detail::Picture> copies;
  for (const Pixels& pixels : pictures) copies.push_back(detail::picture_of(pixels));
  return loaded_->predict_in_memory({.pictures = detail::PictureSet("pixels", std::move(copies))});
}

std::vector<Prediction> Model::predict(const Tensor& samples) const {
  return loaded_->predict_in_memory(
      detail::samples_of({"array", samples}, loaded_->usable().preprocessing.levels()));
}

Tensors Model::run(const Tensors& inputs) const { return loaded_->run(inputs); }

}  // namespace convoy
