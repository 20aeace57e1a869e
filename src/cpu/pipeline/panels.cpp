#include "cpu/pipeline/panels.hpp"

#include <cstring>

#include "cpu/kernels.hpp"
#include "cpu/products/work.hpp"
#include "graph/shared_constants.hpp"
#include "ops/packing.hpp"
#include "ops/quantization.hpp"

namespace convoy::detail {
namespace cpu {
namespace {

/// As few panels as can hold the filters, and as even: a narrow last one would be slow.
int64_t even_panel_width(const TensorType& type) {
  const PanelLayout layout(type);
  const int64_t widest = type.dtype == DType::u8
                             ? integer_routines(layout.runs, layout.run_length).widest_panel
                             : routines().widest_panel;
  return round_up(ceil_div(type.dim(0), ceil_div(type.dim(0), widest)), routines().lanes);
}

/// Calls `body(plain, packed)` with both offsets of each element of these filters of one panel.
template <int Unit, class Body>
void for_each_element(const PanelLayout layout, Range filters, const Body body) {
  const int64_t run_size = round_up(layout.run_length, Unit) * layout.width;
  const int64_t panel = filters.begin / layout.width * layout.panel_size();
  for (int64_t run = 0; run < layout.runs; ++run) {
    for (int64_t first = 0; first < layout.run_length; first += Unit) {
      const int64_t count = std::min<int64_t>(Unit, layout.run_length - first);
      for (int64_t k = 0; k < length_of(filters); ++k) {
        const int64_t plain = ((filters.begin + k) * layout.runs + run) * layout.run_length + first;
        const int64_t packed = panel + run * run_size + first * layout.width + k * Unit;
        for (int64_t i = 0; i < count; ++i) body(plain + i, packed + i);
      }
    }
  }
}

void pack_panel(const PanelLayout& layout, Range filters, const float* from, float* to) {
  routines().pack(Matrix{from, 1, layout.depth()}.from(0, filters.begin), layout.depth(),
                  length_of(filters),
                  dense_panels(to, layout.depth(), layout.width).from(0, filters.begin));
}

void pack_panel(const PanelLayout& layout, Range filters, const uint8_t* from, uint8_t* to) {
  for_each_element<4>(layout, filters, [=](int64_t plain, int64_t packed) {
    to[packed] = from[plain] - Dequantize::zero_point;
  });
}

template <class T>
void pack_all(const PanelLayout& layout, const void* from, void* to) {
  for_each_panel(1, layout.depth(), layout.filters, layout.width, [&](int64_t, Range filters) {
    if (length_of(filters) < layout.width || layout.run_length % layout.unit != 0)
      std::fill_n(static_cast<T*>(to) + filters.begin * layout.depth(), layout.panel_size(), 0);
    pack_panel(layout, filters, static_cast<const T*>(from), static_cast<T*>(to));
  });
}

template <class T, int Unit>
void unpack(const Unpack&, const Call& call) {
  const PanelLayout layout(call.input_types[0]);
  for_each_panel(1, layout.depth(), layout.filters, layout.width, [&](int64_t, Range filters) {
    for_each_element<Unit>(
        layout, filters,
        [from = call.input<T>(0), to = call.output<T>()](int64_t plain, int64_t packed) {
          to[plain] =
              Unit == 1 ? from[packed] : static_cast<T>(from[packed] + Dequantize::zero_point);
        });
  });
}

}  // namespace

void add_unpack_kernel(KernelTable& table) {
  table.add_plain(Unpack::name, [](const KernelRequest& request) {
    const bool are_levels = request.inputs[0].dtype == DType::u8;
    return make_kernel<Unpack>("plain", 0, request,
                               are_levels ? unpack<uint8_t, 4> : unpack<float, 1>);
  });
}

}  // namespace cpu

Tensor packed(const Tensor& weights) {
  TensorType type = type_of(weights);
  if (type.is_packed()) return weights;
  if (!type.is_native()) return packed(weights.clone());
  type.panel_width = cpu::even_panel_width(type);
  const cpu::PanelLayout layout(type);
  const int64_t bytes = layout.panels() * layout.panel_size() * bytes_of(type.dtype);
  const std::shared_ptr<void> memory = backend_of(Device::cpu()).allocate(bytes);
  (type.dtype == DType::u8 ? cpu::pack_all<uint8_t>
                           : cpu::pack_all<float>)(layout, address_of(weights), memory.get());
  return tensor_with({type, Device::cpu(), shared_constant(memory, bytes)});
}

// A whole panel of floats takes the very place of its filters.
Tensor packed_in_place(const Tensor& weights) {
  TensorType type = type_of(weights);
  const std::shared_ptr<void>& memory = data_of(weights).memory;
  if (!type.is_native() || type.dtype != DType::f32 || memory.use_count() > 1)
    return packed(weights);
  type.panel_width = cpu::even_panel_width(type);
  const cpu::PanelLayout layout(type);
  if (layout.filters % layout.width != 0) return packed(weights);
  cpu::parallel_for(layout.panels(), layout.panel_size(), [&](int64_t begin, int64_t end) {
    std::vector<float> filters;
    for (int64_t i = begin; i < end; ++i) {
      float* panel = static_cast<float*>(memory.get()) + i * layout.panel_size();
      filters.assign(panel, panel + layout.panel_size());
      cpu::pack_panel(layout, {0, layout.width}, filters.data(), panel);
    }
  });
  return tensor_with({type, Device::cpu(), memory});
}

}  // namespace convoy::detail
