// Operators that draw random numbers. A network draws from Convoy's generator, and ignores the
// file's seed. A graph that only runs gives the answer of ONNX's reference evaluator for a seeded
// Dropout, and is refused for any other draw, which no other runtime would repeat.
#include <random>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// The reference evaluator draws from NumPy's RandomState: a Mersenne Twister, with 27 bits of one
/// word and 26 of the next in each number.
Value seeded_mask(const Shape& shape, uint32_t seed, double ratio) {
  std::mt19937 generator(seed);
  std::string mask(count_elements(shape), '\0');
  for (char& is_kept : mask) {
    const uint64_t high = generator() >> 5;
    const uint64_t low = generator() >> 6;
    is_kept = static_cast<char>(static_cast<double>(high << 26 | low) * 0x1p-53 >= ratio);
  }
  return Value(Array{ElementType::boolean, shape, std::move(mask)});
}

Values seeded_dropout(const Step& step, const Tensor& x, double ratio) {
  if (!step.has("seed")) fail("its random numbers cannot be reproduced without a seed");
  const int64_t seed = step.integer("seed");
  if (!std::in_range<uint32_t>(seed)) fail("its seed, {}, is not from 0 to 2^32 - 1", seed);
  if (ratio >= 1) fail("its ratio, {}, is not below 1", ratio);
  const Value mask = seeded_mask(x.shape(), static_cast<uint32_t>(seed), ratio);
  return {x * step.target.tensor_of(mask).to(x.dtype()) / (1 - ratio), mask};
}

Values translate_dropout(const Step& step) {
  const Tensor x = step.floats();
  const double ratio = step.number_or_input("ratio", 1, 0.5);
  const bool drops = ratio > 0 && step.number_or_input("training_mode", 2, 0) != 0;
  if (drops && !step.target.network) return seeded_dropout(step, x, ratio);
  const Tensor y = dropout(x, ratio, false);
  if (!step.wants_output(1)) return {y};
  return {y, {full_like(x, 1), step.opset < 10 ? step.input().type : ElementType::boolean}};
}

/// `shaped` turns standard normal values into the wanted ones.
template <class Shaped>
Values drawn_like(const Step& step, const Shaped& shaped) {
  if (!step.target.network) fail("its random numbers cannot be reproduced");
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
