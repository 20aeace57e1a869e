#include "model/sampling.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/generator.hpp"
#include "model/predictor.hpp"
#include "nn/analysis/features.hpp"
#include "plan/program.hpp"

namespace convoy::detail {
namespace {

/// From rows of codes to pictures whose white is 1.
TensorFunction decoder_of(const Model& model, Device device) {
  const std::string code = narrowest_value(*model.network, model.input_type(2), device);
  const TensorType type = model.network->infer_value(model.input_type(1), device, code);
  if (type.size() != std::ssize(model.codes.mean))
    fail("the description of the model's codes is damaged");
  const auto decoder = std::make_shared<Network>(network_from(*model.network, code));
  decoder->set_training(false);
  return compile_inference(
      [&model, decoder,
       sample = Shape(type.shape.begin() + 1, type.shape.end())](const Tensor& codes) {
        return model.output_scaling.restore((*decoder)(unflatten(codes, sample)));
      },
      model.bfloat16);
}

Tensor as_stored(const Model& model, const Tensor& picture) {
  if (model.picture.is_float) return picture * model.picture.float_white;
  return with_depth(picture, model.preprocessing.depth == DType::u8 ? DType::u8 : DType::u16);
}

}  // namespace

void require_codes(const Model& model) {
  if (!model.task->takes("code"))
    fail<UsageError>("only an autoencoder has samples, and this model's task is {}",
                     model.task->name());
  if (model.codes.mean.empty())
    fail<UsageError>("the model has no samples until its run has finished");
}

void sample_pictures(const Model& model, Device device, const Sampling& sampling,
                     const std::function<void(int64_t, const Tensor&)>& take) {
  constexpr int64_t batch = 16;
  constexpr float memory = 0.95F;
  const SeedScope seeded(sampling.seed);
  const Draws draws = next_draws();
  const TensorFunction decode = decoder_of(model, device);
  std::vector<float> normal(model.codes.mean.size());
  uint64_t drawn = 0;
  for (int64_t first = 0; first < sampling.count; first += batch) {
    std::vector<float> codes;
    for (int64_t number = first; number < first + batch; ++number) {
      const float kept = sampling.wanders && number > 0 ? memory : 0;
      for (float& value : normal)
        value = kept * value +
                std::sqrt(1 - kept * kept) * standard_normal<float>(draws.words(drawn++));
      std::ranges::copy(model.codes.code_for(normal), std::back_inserter(codes));
    }
    const Tensor pictures =
        decode(Tensor::from_values({batch, std::ssize(normal)}, codes, device)).to(Device::cpu());
    for (int64_t i = 0; i < std::min(batch, sampling.count - first); ++i)
      take(first + i, as_stored(model, picture_at(pictures, i)));
  }
}

}  // namespace convoy::detail
