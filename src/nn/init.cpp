#include "nn/module_state.hpp"

#include "graph/generator.hpp"
#include "graph/host_threads.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

thread_local int blank_scopes = 0;

template <class T>
void draw_values(std::span<T> values, size_t first, const nn::Init& init, const Draws& draws) {
  Words words{};
  for (size_t i = first; T & value : values) {
    if (init.kind == nn::Init::Kind::normal) {
      value = convert<T>(init.centre + init.scale * standard_normal<float>(draws.words(i++)));
      continue;
    }
    if (i % words.size() == 0) words = draws.words(i / words.size());
    value = convert<T>(init.centre +
                       init.scale * (2.0 * unit_interval(words.at(i++ % words.size())) - 1));
  }
}

}  // namespace

BlankParameters::BlankParameters() { ++blank_scopes; }
BlankParameters::~BlankParameters() { --blank_scopes; }

Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device) {
  if (init.kind == nn::Init::Kind::constant) return Tensor::full(shape, init.scale, dtype, device);
  if (blank_scopes > 0) return Tensor::full(shape, 0, dtype, device);

  const TensorType type(dtype, shape);
  const Draws draws = next_draws();
  const Tensor row_major = allocate_tensor({dtype, {type.size()}}, Device::cpu());
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    const std::span values(static_cast<T*>(address_of(row_major)), type.size());
    constexpr int64_t run = 1 << 12;
    for_each_on_host(ceil_div(type.size(), run), 64 * run, [&](int64_t k) {
      draw_values(values.subspan(k * run, std::min(run, type.size() - k * run)), k * run, init,
                  draws);
    });
  });
  return from_row_major_bytes(address_of(row_major), type, device);
}

}  // namespace convoy::detail
