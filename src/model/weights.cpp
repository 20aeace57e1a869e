#include "model/weights.hpp"

#include <algorithm>
#include <cmath>

#include "graph/tensor_data.hpp"
#include "model/safetensors.hpp"
#include "nn/analysis/head.hpp"

namespace convoy::detail {
namespace {

void take_values(const std::string& origin, const nn::NamedTensor& given, const Tensor& target) {
  if (given.tensor.shape() != target.shape()) {
    fail<ShapeError>("{} has {} as {}, but the network's is {}", origin, given.name,
                     type_of(given.tensor), type_of(target));
  }
  const Tensor values = given.tensor.to(target.dtype());
  if (!std::ranges::all_of(values.to_values(), [](float value) { return std::isfinite(value); }))
    fail("{} has values in {} that are not finite", origin, given.name);
  target.assign(values.to(target.device()));
}

}  // namespace

const nn::NamedTensor* tensor_called(const nn::NamedTensors& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &nn::NamedTensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

std::vector<std::string> take_state(const std::string& origin, const nn::NamedTensors& offered,
                                    const Network& network, const std::vector<std::string>& kept) {
  const nn::NamedTensors state = network.state();
  std::vector<std::string> missing;
  for (const auto& [name, tensor] : state) {
    if (std::ranges::count(kept, name) > 0) continue;
    if (const nn::NamedTensor* given = tensor_called(offered, name)) {
      take_values(origin, *given, tensor);
    } else {
      missing.push_back(name);
    }
  }
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : offered) {
    // PyTorch's batch norm counts its batches, for a kind of averaging that Convoy does not use.
    if (!tensor_called(state, name) && !name.ends_with("num_batches_tracked"))
      unused.push_back(name);
  }
  if (!missing.empty()) {
    fail("{} lacks {}{}{}", origin, fmt::join(missing, ", "),
         unused.empty() ? "" : "; and the network has no use for ", fmt::join(unused, ", "));
  }
  return unused;
}

void warn_of_unused(const std::string& origin, const std::vector<std::string>& unused,
                    Warnings& warnings) {
  if (unused.empty()) return;
  warnings.push_back(
      fmt::format("of {}, the network has no use for {}", origin, fmt::join(unused, ", ")));
}

void load_weights(const Path& path, const Network& network, Warnings& warnings) {
  const nn::NamedTensors offered = read_safetensors(path).tensors;
  const nn::NamedTensors state = network.state();
  std::vector<std::string> kept = head_of(network);
  const nn::NamedTensor* given = kept.empty() ? nullptr : tensor_called(offered, kept.front());
  const size_t axis = output_axis_of_head(network);
  const auto is_for_other_outputs = [&] {
    const Shape& theirs = given->tensor.shape();
    Shape ours = tensor_called(state, given->name)->tensor.shape();
    if (theirs == ours || theirs.size() != ours.size()) return false;
    ours[axis] = theirs[axis];
    return theirs == ours;
  };
  if (!given || !is_for_other_outputs()) kept.clear();
  warn_of_unused(path.string(), take_state(path.string(), offered, network, kept), warnings);
  if (!kept.empty()) {
    warnings.push_back(fmt::format("{} is for {}, so there are new values for {}", path.string(),
                                   counted(given->tensor.shape()[axis], "output"),
                                   fmt::join(kept, " and ")));
  }
}

}  // namespace convoy::detail
