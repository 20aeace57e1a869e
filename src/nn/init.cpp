#include "nn/module_state.hpp"

#include "graph/generator.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device) {
  using Kind = nn::Init::Kind;
  if (init.kind == Kind::constant) return Tensor::full(shape, init.scale, dtype, device);

  const TensorType type(dtype, shape);
  const Draws draws = next_draws();
  const Tensor row_major = allocate_tensor({dtype, {type.size()}}, Device::cpu());
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    const std::span values(static_cast<T*>(address_of(row_major)), type.size());
    Words words{};
    for (size_t i = 0; i < values.size(); ++i) {
      if (init.kind == Kind::normal) {
        values[i] = convert<T>(init.scale * standard_normal<float>(draws.words(i)));
        continue;
      }
      if (i % words.size() == 0) words = draws.words(i / words.size());
      values[i] = convert<T>(init.scale * (2.0 * unit_interval(words.at(i % words.size())) - 1));
    }
  });
  return from_row_major_bytes(address_of(row_major), type, device);
}

}  // namespace convoy::detail
