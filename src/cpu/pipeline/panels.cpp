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

/// With as few panels as can hold a group, and as even: a narrow last one would be slow.
TensorType packed_type(TensorType type, int64_t groups) {
  type.panel_groups = groups;
  const PanelLayout layout(type);
  const int64_t widest = type.dtype == DType::u8
                             ? integer_routines(layout.runs, layout.run_length).widest_panel
                             : routines().widest_panel;
  type.panel_width = round_up(even_share(layout.filters, widest), routines().lanes);
  return type;
}

/// Calls `body(plain, packed)` with both offsets of each element of a panel of so many filters.
template <int Unit, class Body>
void for_each_element(const PanelLayout layout, int64_t filters, const Body body) {
  const int64_t run_size = round_up(layout.run_length, Unit) * layout.width;
  for (int64_t run = 0; run < layout.runs; ++run) {
    for (int64_t first = 0; first < layout.run_length; first += Unit) {
      const int64_t count = std::min<int64_t>(Unit, layout.run_length - first);
      for (int64_t k = 0; k < filters; ++k) {
        const int64_t plain = (k * layout.runs + run) * layout.run_length + first;
        const int64_t packed = run * run_size + first * layout.width + k * Unit;
        for (int64_t i = 0; i < count; ++i) body(plain + i, packed + i);
      }
    }
  }
}

/// Calls `body(filters, plain, packed)` for each panel, with both offsets of its first element.
template <class Body>
void for_all_panels(const PanelLayout& layout, const Body& body) {
  parallel_for(layout.panels(), layout.panel_size(), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      const Range filters = layout.filters_of(panel);
      body(length_of(filters), filters.begin * layout.runs * layout.run_length,
           panel * layout.panel_size());
    }
  });
}

void pack_panel(const PanelLayout& layout, int64_t filters, const float* from, float* to) {
  routines().pack({from, 1, layout.depth()}, layout.depth(), filters,
                  dense_panels(to, layout.depth(), layout.width));
}

void pack_panel(const PanelLayout& layout, int64_t filters, const uint8_t* from, uint8_t* to) {
  for_each_element<4>(layout, filters, [=](int64_t plain, int64_t packed) {
    to[packed] = from[plain] - Dequantize::zero_point;
  });
}

template <class T>
void pack_all(const PanelLayout& layout, const void* from, void* to) {
  for_all_panels(layout, [&](int64_t filters, int64_t plain, int64_t packed) {
    T* panel = static_cast<T*>(to) + packed;
    if (filters < layout.width || layout.run_length % layout.unit != 0)
      std::fill_n(panel, layout.panel_size(), 0);
    pack_panel(layout, filters, static_cast<const T*>(from) + plain, panel);
  });
}

template <class T, int Unit>
void unpack(const Unpack&, const Call& call) {
  const PanelLayout layout(call.input_types[0]);
  for_all_panels(layout, [&](int64_t filters, int64_t first_plain, int64_t first_packed) {
    const T* from = call.input<T>(0) + first_packed;
    T* to = call.output<T>() + first_plain;
    for_each_element<Unit>(layout, filters, [=](int64_t plain, int64_t packed) {
      to[plain] = Unit == 1 ? from[packed] : static_cast<T>(from[packed] + Dequantize::zero_point);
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

Tensor packed(const Tensor& weights, int64_t groups) {
  if (type_of(weights).is_packed() && type_of(weights).panel_groups == groups) return weights;
  if (!type_of(weights).is_native()) return packed(weights.clone(), groups);
  const TensorType type = cpu::packed_type(type_of(weights), groups);
  const cpu::PanelLayout layout(type);
  const int64_t bytes = layout.panels() * layout.panel_size() * bytes_of(type.dtype);
  const std::shared_ptr<void> memory = backend_of(Device::cpu()).allocate(bytes);
  (type.dtype == DType::u8 ? cpu::pack_all<uint8_t>
                           : cpu::pack_all<float>)(layout, address_of(weights), memory.get());
  return tensor_with({type, Device::cpu(), shared_constant(memory, bytes)});
}

// A whole panel of floats takes the very place of its filters.
Tensor packed_in_place(const Tensor& weights, int64_t groups) {
  const TensorType type = cpu::packed_type(type_of(weights), groups);
  const cpu::PanelLayout layout(type);
  const std::shared_ptr<void>& memory = data_of(weights).memory;
  if (!type_of(weights).is_native() || type.dtype != DType::f32 || memory.use_count() > 1 ||
      layout.filters % layout.width != 0)
    return packed(weights, groups);
  cpu::for_all_panels(layout, [&](int64_t filters, int64_t, int64_t first) {
    float* panel = static_cast<float*>(memory.get()) + first;
    const std::vector<float> plain(panel, panel + layout.panel_size());
    cpu::pack_panel(layout, filters, plain.data(), panel);
  });
  return tensor_with({type, Device::cpu(), memory});
}

}  // namespace convoy::detail
