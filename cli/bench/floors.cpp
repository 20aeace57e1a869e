#include "bench/floors.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "convoy/ops.hpp"
#include "graph/backend.hpp"
#include "graph/tensor_data.hpp"
#include "plan/patterns.hpp"

namespace convoy::detail {
namespace {

/// The best of a few timings.
double least_seconds(Device device, const std::function<void()>& work) {
  constexpr int repeats = 5;
  std::array<double, 4> seconds{};
  for (double& taken : seconds) {
    device.synchronize();
    const auto start = Clock::now();
    for (int i = 0; i < repeats; ++i) work();
    device.synchronize();
    taken = seconds_since(start);
  }
  return std::ranges::min(seconds) / repeats;
}

double measure_multiplications_in_second(Device device, DType dtype) {
  const int64_t side = device == Device::cpu() ? 512 : 8192;
  const Tensor matrix = randn({side, side}, dtype, device);
  return static_cast<double>(side * side * side) /
         least_seconds(device, [&] { matmul(matrix, matrix); });
}

}  // namespace

double measure_bytes_in_second(Device device) {
  const Tensor from =
      Tensor::full({device == Device::cpu() ? 1 << 24 : 1 << 28}, 1, DType::f32, device);
  const Tensor to = allocate_tensor(type_of(from), device);
  const int64_t bytes = type_of(from).bytes();
  const auto copy = [&] { backend_of(device).copy(address_of(to), address_of(from), bytes); };
  return 2 * static_cast<double>(bytes) / least_seconds(device, copy);
}

Ceilings::Ceilings(Device device, DType dtype)
    : bytes_in_second(measure_bytes_in_second(device)),
      multiplications_in_second(measure_multiplications_in_second(device, dtype)) {}

double Ceilings::floor_seconds(const Graph& graph, const Node& node) const {
  int64_t bytes = 0;
  for (const ValueId value : node.values()) bytes += graph.type(value).bytes();
  return std::max(static_cast<double>(bytes) / bytes_in_second,
                  multiplications_of(graph, node) / multiplications_in_second);
}

}  // namespace convoy::detail
