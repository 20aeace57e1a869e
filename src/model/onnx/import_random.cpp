// Operators that draw random numbers. A network draws from Convoy's generator, and ignores the
// file's seed. A graph that only runs is refused, as no other runtime would give its answer.
#include "convoy/ops.hpp"
#include "graph/errors.hpp"
#include "model/onnx/elements.hpp"
#include "model/onnx/import_rules.hpp"
#include "model/onnx/rearrange.hpp"

namespace convoy::detail::onnx::importing {
namespace {

void require_own_generator(const Step& step) {
  if (!step.target.network) fail("its random numbers cannot be reproduced");
}

Values translate_dropout(const Step& step) {
  const Tensor x = step.floats();
  const double ratio = step.number_or_input("ratio", 1, 0.5);
  if (ratio > 0 && step.number_or_input("training_mode", 2, 0) != 0) require_own_generator(step);
  const Tensor y = dropout(x, ratio, false);
  if (!step.wants_output(1)) return {y};
  return {y, {full_like(x, 1), step.opset < 10 ? step.input().type : ElementType::boolean}};
}

/// `shaped` turns standard normal values into the wanted ones.
template <class Shaped>
Values drawn_like(const Step& step, const Shaped& shaped) {
  require_own_generator(step);
  const ElementType type =
      step.has("dtype") ? element_type_numbered(step.integer("dtype")) : step.input().type;
  if (!is_floating(type)) fail("it is not supported for {}", element_name(type));
  const Tensor x = step.tensor();
  const Tensor normal = last_channels(noise_channels(reshape(x, {-1, 1}), 1), 1);
  return {{shaped(reshaped(normal, sizes_of(x))), type}};
}

Values translate_random_normal(const Step& step) {
  return drawn_like(step, [&](const Tensor& normal) {
    return normal * step.number("scale", 1) + step.number("mean", 0);
  });
}

Values translate_random_uniform(const Step& step) {
  const double low = step.number("low", 0);
  return drawn_like(step, [&](const Tensor& normal) {
    return normal_cdf(normal) * (step.number("high", 1) - low) + low;
  });
}

}  // namespace

void add_random_rules(Rules& rules) {
  rules["Dropout"] = {translate_dropout, {"ratio", "is_test", "seed"}};
  rules["RandomNormalLike"] = {translate_random_normal, {"dtype", "mean", "scale", "seed"}};
  rules["RandomUniformLike"] = {translate_random_uniform, {"dtype", "low", "high", "seed"}};
}

}  // namespace convoy::detail::onnx::importing
