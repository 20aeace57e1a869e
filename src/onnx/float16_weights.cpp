#include "onnx/float16_weights.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "onnx/elements.hpp"

namespace convoy::detail::onnx {
namespace {

using importing::array_from;
using importing::numbers_of;

constexpr std::string_view narrow_suffix = "/f16";
/// A weight's output and input channels, in either order.
constexpr size_t scaled_axes = 2;

std::string scales_name(const std::string& stored, size_t axis) {
  return fmt::format("{}/scales{}", stored, axis);
}

/// Calls `visit(number, place)` for each number, with its place along one axis.
void visit_along(std::vector<double>& numbers, const Shape& shape, size_t axis, const auto& visit) {
  int64_t stride = 1;
  for (size_t later = axis + 1; later < shape.size(); ++later) stride *= shape[later];
  for (int64_t i = 0; i < std::ssize(numbers); ++i) visit(numbers[i], i / stride % shape[axis]);
}

/// The shape that broadcasts along all but one axis.
Shape shape_along(const Shape& shape, size_t axis) {
  Shape along(shape.size(), 1);
  along[axis] = shape[axis];
  return along;
}

/// Vectors, such as biases and a norm's statistics, are small and may need all their digits.
bool is_worth_narrowing(const Array& array) {
  constexpr size_t fewest_numbers = 256;
  return array.type == ElementType::f32 && array.bytes.size() >= fewest_numbers * sizeof(float) &&
         std::ranges::count_if(array.shape, [](int64_t size) { return size > 1; }) > 1;
}

/// For each slice along an axis, the power of two that its largest number has. Nothing if float16
/// holds all the slices as they are.
std::vector<double> needed_scales(std::vector<double>& numbers, const Shape& shape, size_t axis) {
  // Float16 loses digits below 2^-14, and a slice's lesser numbers need room too.
  constexpr double least = 0x1p-10, most = 65504;
  std::vector<double> scales(shape[axis]);
  visit_along(numbers, shape, axis, [&](double number, int64_t place) {
    if (std::isfinite(number)) scales[place] = std::max(scales[place], std::abs(number));
  });
  if (std::ranges::all_of(scales, [](double x) { return x == 0 || (x >= least && x <= most); }))
    return {};
  // A runtime may take a subnormal float32 for zero.
  for (double& scale : scales) scale = std::exp2(std::max(std::ilogb(scale), -126));
  return scales;
}

}  // namespace

void narrow_weights(File& file) {
  std::vector<Node> restoring;
  for (auto& [name, array] : std::exchange(file.initializers, {})) {
    if (!is_worth_narrowing(array)) {
      file.initializers[name] = std::move(array);
      continue;
    }
    const std::string stored = name + std::string(narrow_suffix);
    const auto add_node = [&](const std::string& op, std::vector<std::string> inputs,
                              const std::string& label) {
      const std::string result = stored + "/" + label;
      restoring.push_back({op, std::move(inputs), {result}, {}, result});
    };
    add_node("Cast", {stored}, "Cast");
    restoring.back().attributes["to"] = static_cast<int64_t>(ElementType::f32);
    std::vector<double> numbers = numbers_of(array);
    for (size_t axis = 0; axis < scaled_axes; ++axis) {
      const std::vector<double> scales = needed_scales(numbers, array.shape, axis);
      if (scales.empty()) continue;
      visit_along(numbers, array.shape, axis,
                  [&](double& number, int64_t place) { number /= scales[place]; });
      file.initializers[scales_name(stored, axis)] =
          array_from(ElementType::f32, shape_along(array.shape, axis), scales);
      add_node("Mul", {restoring.back().name, scales_name(stored, axis)},
               fmt::format("Mul{}", axis));
    }
    restoring.back().outputs = {name};
    file.initializers[stored] = array_from(ElementType::f16, array.shape, numbers);
  }
  file.nodes.insert(file.nodes.begin(), restoring.begin(), restoring.end());
}

void widen_weights(File& file) {
  decltype(File::initializers) widened;
  std::set<std::string> replaced;
  for (const auto& [stored, array] : file.initializers) {
    if (array.type != ElementType::f16 || !stored.ends_with(narrow_suffix)) continue;
    std::vector<double> numbers = numbers_of(array);
    for (size_t axis = 0; axis < scaled_axes; ++axis) {
      const auto found = file.initializers.find(scales_name(stored, axis));
      if (found == file.initializers.end()) continue;
      if (axis >= array.shape.size() || found->second.shape != shape_along(array.shape, axis))
        fail("'{}' does not fit its weight", found->first);
      const std::vector<double> scales = numbers_of(found->second);
      visit_along(numbers, array.shape, axis,
                  [&](double& number, int64_t place) { number *= scales[place]; });
    }
    widened[stored.substr(0, stored.size() - narrow_suffix.size())] =
        array_from(ElementType::f32, array.shape, numbers);
    replaced.insert(stored);
  }
  std::erase_if(file.nodes, [&](const Node& node) {
    return replaced.contains(node.name.substr(0, node.name.rfind('/')));
  });
  std::erase_if(file.initializers,
                [&](const auto& entry) { return replaced.contains(entry.first); });
  file.initializers.merge(widened);
}

}  // namespace convoy::detail::onnx
