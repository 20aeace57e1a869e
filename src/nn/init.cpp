#include "nn/init.hpp"

#include "graph/generator.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device) {
  using Kind = nn::Init::Kind;
  if (init.kind == Kind::constant) return Tensor::full(shape, init.scale, dtype, device);

  const TensorType type(dtype, shape);
  const Draws draws = next_draws();
  Tensor made;
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    std::vector<T> values(type.size());
    Words words{};
    for (size_t i = 0; i < values.size(); ++i) {
      if (init.kind == Kind::normal) {
        values[i] = convert<T>(init.scale * standard_normal<float>(draws.words(i)));
        continue;
      }
      if (i % words.size() == 0) words = draws.words(i / words.size());
      values[i] = convert<T>(init.scale * (2.0 * unit_interval(words.at(i % words.size())) - 1));
    }
    made = from_row_major_bytes(values.data(), type, device);
  });
  return made;
}

}  // namespace convoy::detail
