#include "model/predictor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/host_threads.hpp"
#include "plan/program.hpp"
#include "settings/request.hpp"

namespace convoy::detail {
namespace {

/// Gives the network's output and the answer. The answer is in float64, so that a number far from
/// zero, such as a date, keeps its last digits.
Body row_outputs_of(const Model& model, Device device) {
  const TensorFunction expand = model.table ? model.table->expander(device) : std::identity{};
  return [&model, expand, forward = inference_of(model, device)](const Tensors& encoded) {
    const Tensor inputs = expand(encoded.front());
    const Tensor output = forward(inputs);
    return Tensors{output, model.task->answer(model, inputs, output.to(DType::f64))};
  };
}

/// So that very many classes or categories do not make a batch huge.
int64_t most_samples_with(int64_t values_each) { return ceil_div(1 << 22, values_each); }

/// Takes each sample's views in turn, which may span batches, and visits the sample after the last.
Predictor::Visit averaging(size_t views, const Predictor::Visit& visit) {
  if (views == 1) return visit;
  return [views, &visit, raw = std::vector<float>(), answer = std::vector<double>()](
             int64_t sample, const RowOutputs& view) mutable {
    raw.insert(raw.end(), view.raw.begin(), view.raw.end());
    answer.resize(view.answer.size());
    std::ranges::transform(answer, view.answer, answer.begin(), std::plus{});
    if (raw.size() < views * view.raw.size()) return;
    for (double& sum : answer) sum /= static_cast<double>(views);
    visit(sample, {raw, answer, views});
    raw.clear();
    answer.clear();
  };
}

}  // namespace

int64_t pixels_in_a_batch(Device device) { return device == Device::cpu() ? 1 << 16 : 1 << 20; }

TensorFunction inference_of(const Model& model, Device device) {
  model.network->set_training(false);
  return [network = model.network, normalize = model.normalizer(device)](const Tensor& inputs) {
    return (*network)(normalize(inputs));
  };
}

TensorFunction answers_of(const Model& model, Device device) {
  return [&model, forward = inference_of(model, device)](const Tensor& inputs) {
    return model.task->answer(model, inputs, forward(inputs));
  };
}

Predictor::Predictor(const Model& model, Device device)
    : model_(&model),
      device_(device),
      outputs_of_(compile_inference(row_outputs_of(model, device), model.bfloat16)) {}

void Predictor::run(const Samples& samples, const Visit& visit, Warnings& warnings,
                    const OnUnreadable& skip) const {
  if (samples.count() == 0) return;
  if (model_->table) return run_table(model_->table->encode(samples.table, warnings), visit);
  run_pictures(samples.pictures, averaging(model_->views.size(), visit), skip);
}

void Predictor::run_batch(const Tensor& inputs, std::span<const int64_t> samples,
                          const Visit& visit) const {
  const Tensors outputs = outputs_of_({inputs.to(device_)});
  const std::vector<float> raw = outputs[0].to_values();
  const std::vector<double> answers = outputs[1].to_values<double>();
  const auto row_of = [rows = static_cast<size_t>(inputs.dim(0))](const auto& all, size_t i) {
    return std::span(all).subspan(all.size() / rows * i, all.size() / rows);
  };
  for (size_t i = 0; i < samples.size(); ++i)
    visit(samples[i], {row_of(raw, i), row_of(answers, i)});
}

void Predictor::run_table(const Tensor& rows, const Visit& visit) const {
  const int64_t batch =
      most_samples_with(std::max<int64_t>({model_->outputs(), model_->table->width(), 1024}));
  for (int64_t first = 0; first < rows.dim(0); first += batch) {
    std::vector<int64_t> samples(std::min(batch, rows.dim(0) - first));
    std::iota(samples.begin(), samples.end(), first);
    run_batch(slice(rows, 0, first, first + std::ssize(samples)), samples, visit);
  }
}

void Predictor::run_pictures(const PictureSet& pictures, const Visit& visit,
                             const OnUnreadable& skip) const {
  const Preprocessing& preprocessing = model_->preprocessing;
  const auto [height, width] = preprocessing.size;
  const int64_t count = pictures.count();
  const int64_t most = model_->network->isolates_samples()
                           ? 1
                           : std::clamp<int64_t>(pixels_in_a_batch(device_) / (height * width), 1,
                                                 most_samples_with(model_->outputs()));
  const int64_t views = std::ssize(model_->views);
  const int64_t batch = even_share(count * views, most);
  const int64_t at_once = batch * ceil_div(host_threads() * views, batch) / views;
  const auto frame = [&](int64_t i) { return preprocessing.frames(pictures, i, model_->views); };

  Tensors frames;
  std::vector<int64_t> samples;
  const auto flush = [&] {
    // Batches of one size share one plan, so the last is filled up with copies that nobody sees.
    frames.resize(batch, Tensor(frames.back()));
    run_batch(stack_pictures(std::exchange(frames, {})), std::exchange(samples, {}), visit);
  };
  for (int64_t first = 0; first < count; first += at_once) {
    for (const auto& [i, framed] :
         read_range(first, std::min(at_once, count - first), frame, skip)) {
      for (const Tensor& view : framed) {
        frames.push_back(view);
        samples.push_back(i);
        if (std::ssize(frames) == batch) flush();
      }
    }
  }
  if (!frames.empty()) flush();
}

bool has_learnt_mirror_images(const Model& model) {
  return model.recipe.empty() || request_kept_in(model.recipe).chosen.flip.value_or(false);
}

std::vector<FrameView> multi_crop_views(const Model& model) {
  if (model.table) fail<UsageError>("--multi-crop needs pictures, and the model takes a table");
  if (model.task->form() != AnswerForm::row) {
    fail<UsageError>(
        "--multi-crop averages answers for whole pictures, and the task {} answers for each {}",
        model.task->name(), model.task->paints() ? "pixel" : "object");
  }
  const bool mirrors = has_learnt_mirror_images(model);
  std::vector<FrameView> views;
  for (const Size2 corner : {Size2{0, 0}, {-1, -1}, {-1, 1}, {1, -1}, {1, 1}}) {
    views.push_back({corner, false});
    if (mirrors) views.push_back({corner, true});
  }
  return views;
}

std::function<std::string(int64_t)> sample_namer(const Model& model, const Samples& samples) {
  if (!model.table) return [&samples](int64_t i) { return samples.pictures.name(i); };
  return [rows = model.table->row_names(samples.table)](int64_t i) { return rows[i]; };
}

void require_inputs_for(const Model& model, const Samples& samples, std::string_view origin) {
  if (model.table ? samples.pictures.empty() : samples.table.empty()) return;
  fail("the model takes {}, and {} holds {}", model.table ? "a table" : "pictures", origin,
       model.table ? "pictures" : "a table");
}

}  // namespace convoy::detail
