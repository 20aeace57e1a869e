#include "model/foreign_result.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "nn/analysis/axis_tracking.hpp"
#include "nn/analysis/footprint.hpp"
#include "onnx/import/size.hpp"
#include "ops/sized.hpp"

namespace convoy::detail {
namespace {

/// Whether a result of three or four axes has its rows straight after the samples.
bool has_rows_second(const Model& model, const TensorType& result, bool if_in_doubt,
                     Device device) {
  const Graph graph = model.network->graph_for(model.input_type(1), device);
  if (const std::optional<size_t> axis = axis_of_rows(graph)) return *axis == 1;
  const auto may_be_sides = [&](int axis) {
    if (axis + 2 > result.rank()) return false;
    const Size2 size{result.dim(axis), result.dim(axis + 1)};
    return size == model.preprocessing.size || size == Size2{1, 1};
  };
  return may_be_sides(1) == may_be_sides(2) ? if_in_doubt : may_be_sides(1);
}

/// Whether `coarse` is a side after strides alone. A network without padding also gives less than
/// it takes, but for the picture's middle, and that must not be stretched over all of it.
bool is_strided_side(int64_t side, int64_t coarse, std::optional<int64_t> of_doubled) {
  if (of_doubled && std::abs(*of_doubled - 2 * coarse) > 1) return false;
  if (side % coarse == 0 || (coarse > 1 && (side - 1) % (coarse - 1) == 0)) return true;
  // A side that the stride does not divide is rounded, up or down.
  return of_doubled &&
         (ceil_div(side, ceil_div(side, coarse)) == coarse || side / (side / coarse) == coarse);
}

Tensor stretched_to(Tensor x, const onnx::importing::Sizes& sides, bool antialias) {
  for (const int64_t axis : {0, 1}) {
    const ResizeTo resizing{{}, {axis, Filter::bilinear, antialias}};
    x = onnx::importing::apply_sized(resizing, {x}, {sides[axis]});
  }
  return x;
}

/// A network between two resizings. It shares the network's state, under the same names.
class ResizingNetwork final : public nn::Module {
 public:
  ResizingNetwork(Network& network, std::optional<Size2> frame)
      : network_(&network), frame_(frame) {
    for (const auto& [name, tensor] : network.state())
      adopt(name, tensor, std::ranges::count(network.trainable(), name) > 0);
  }

 private:
  Tensor forward(const Tensor& x) override {
    using onnx::importing::Size;
    const Tensor y = (*network_)(frame_ ? stretched_to(x, {(*frame_)[0], (*frame_)[1]}, true) : x);
    const LayerScope scope(network_->nodes().empty() ? "" : network_->nodes().back().layer);
    return stretched_to(y, {Size::of(x, 2), Size::of(x, 3)}, false);
  }

  Network* network_;
  std::optional<Size2> frame_;
};

}  // namespace

void append_to_network(Model& model, Device device, const TensorFunction& last) {
  Network& network = *model.network;
  const std::string layer = network.nodes().empty() ? "" : network.nodes().back().layer;
  network =
      Network::record(network, model.input_type(1), device, [&](const Tensor&, const Tensor& y) {
        const LayerScope scope(layer);
        return last(y);
      });
}

void restore_batch_axis(Model& model, Device device) {
  const TensorType result = model.network->infer_output(model.input_type(1), device);
  if (result.rank() > 3 || (result.rank() > 0 && result.dim(0) == 1)) return;
  append_to_network(model, device, [](const Tensor& y) {
    onnx::importing::Sizes sizes = onnx::importing::sizes_of(y);
    sizes.insert(sizes.begin(), 1);
    return onnx::importing::apply_sized(ReshapeTo{}, {y}, sizes);
  });
  if (!model.network->isolates_samples()) model.network->isolate_samples(4);
}

Shape settle_result(Model& model, bool takes_channels_last, Device device) {
  const auto result = [&] { return model.network->infer_output(model.input_type(2), device); };
  const auto append = [&](const TensorFunction& last) { append_to_network(model, device, last); };
  const TensorType given = result();
  if (!is_float(given.dtype))
    fail("its result, {}, is integers; export it so that it ends in scores or numbers", given);
  const int64_t rank = given.rank();
  const bool is_row = rank < 3 || (rank == 3 && std::min(given.dim(1), given.dim(2)) == 1);
  if (rank == 0 || rank > 4 || given.dim(0) != 2 ||
      (rank == 3 && !is_row && !has_rows_second(model, given, false, device))) {
    fail("its result, {}, is neither a row nor a picture for each input", to_string(given.shape));
  }
  if (given.dtype != DType::f32) append([](const Tensor& y) { return y.to(DType::f32); });
  if (is_row) {
    if (rank != 2) append([](const Tensor& y) { return reshape(y, {0, -1}); });
    return result().shape;
  }
  if (rank == 3) append([](const Tensor& y) { return reshape(y, {0, 0, 0, 1}); });
  if (rank == 3 || has_rows_second(model, given, takes_channels_last, device))
    append([](const Tensor& y) { return permute(y, {0, 3, 1, 2}); });
  Shape shape = result().shape;
  if (shape[2] * shape[3] > 1) return shape;
  append([](const Tensor& y) { return flatten(y); });
  return {shape[0], shape[1]};
}

void score_each_pixel(Model& model, bool is_size_declared, Device device, Warnings& warnings) {
  Network& network = *model.network;
  const Size2 size = model.preprocessing.size;
  const int64_t channels = model.input_type(1).dim(1);
  const std::optional<Size2> scores = result_size_for(network, channels, size, device);
  if (!scores || (*scores)[0] > size[0] || (*scores)[1] > size[1]) return;
  const std::optional<Size2> doubled =
      result_size_for(network, channels, {2 * size[0], 2 * size[1]}, device);
  const bool grows = doubled && doubled != scores;
  const bool has_one_size = is_size_declared && !grows;
  if (scores == size && !has_one_size && doubled != scores) return;
  for (const int axis : {0, 1}) {
    if (!is_strided_side(size.at(axis), scores->at(axis),
                         grows ? std::optional(doubled->at(axis)) : std::nullopt)) {
      return;
    }
  }

  const bool isolates = network.isolates_samples();
  network.set_training(false);
  ResizingNetwork resizing(network, has_one_size ? std::optional(size) : std::nullopt);
  network = Network::record(resizing, model.input_type(1), device);
  if (isolates && !network.isolates_samples()) network.isolate_samples(4);
  warnings.push_back(
      has_one_size
          ? fmt::format("the ONNX file takes only {}, so other pictures are stretched to that, and "
                        "their scores back",
                        fmt::join(size, "x"))
          : "the ONNX file's scores are not of the picture's size, so they are resized to it");
}

}  // namespace convoy::detail
