#include "plan/plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"
#include "graph/transport.hpp"
#include "ops/collective.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"

namespace convoy::detail {
namespace {

Graph run_passes(const Graph& traced, const Fusions& fusions, const PlanOptions& options,
                 bool predicts) {
  Graph graph = remove_dead_nodes(traced);
  if (fusions.pointwise) graph = average_planes_at_once(graph);
  if (options.bfloat16) graph = lower_precision(graph);
  graph = remove_dead_nodes(settle_layouts(graph));
  if (fusions.pointwise && predicts) graph = remove_dead_nodes(fuse_pipelines(graph));
  if (fusions.pointwise) graph = remove_dead_nodes(gather_channels(graph, fusions));
  if (fusions.resamples_planes) graph = remove_dead_nodes(resample_planes_at_once(graph));
  if (fusions.recasts_convolutions && options.bfloat16)
    graph = remove_dead_nodes(normalize_by_covariance(convolve_phases(graph)));
  if (fusions.signs) graph = keep_signs_of_residuals(graph);
  if (fusions.products) graph = differentiate_relu_by_result(graph, fusions);
  if (fusions.channel_chains) {
    graph = remove_dead_nodes(fuse_backward_chains(graph));
    graph = remove_dead_nodes(fuse_forward_chains(graph));
  }
  if (fusions.products) graph = fuse_products(graph, fusions);
  if (fusions.batched_casts) graph = batch_casts(graph);
  graph = remove_dead_nodes(graph);
  if (!fusions.pointwise) return separate_outputs(graph);
  graph = fuse_pointwise(graph, fusions);
  if (fusions.product_programs) graph = attach_programs(graph, fusions);
  return embed_parts(separate_outputs(graph), fusions);
}

/// Adds the exchange to a kernel that packs or unpacks a bucket.
Kernel with_exchange(Kernel kernel, const KernelRequest& request, Summer& summer) {
  if (const auto* start = request.op.as<StartSum>()) {
    kernel.run = [&summer, pack = std::move(kernel.run), bucket = request.outputs[0],
                  overlaps = start->overlaps](const Launch& launch) {
      pack(launch);
      summer.start(launch.outputs[0], bucket.size(), bucket.dtype, overlaps, launch.stream);
    };
  } else {
    kernel.run = [&summer, unpack = std::move(kernel.run)](const Launch& launch) {
      summer.finish(launch.inputs[0], launch.stream);
      unpack(launch);
    };
  }
  return kernel;
}

bool needs_a_kernel(const Graph& graph, const Node& node) {
  const auto is_embedded = [&](ValueId value) { return graph.embeddings().contains(value); };
  const auto is_empty = [&](ValueId value) { return graph.type(value).size() == 0; };
  if (node.op.as<Alias>() || std::ranges::all_of(node.outputs, is_empty)) return false;
  if (node.op.as<Slice>()) return !is_embedded(node.outputs[0]);
  return !node.op.as<Concat>() || !std::ranges::all_of(node.inputs, is_embedded);
}

/// In bytes. Only an embedded value has one.
int64_t offset_in_owner(const Graph& graph, ValueId value) {
  const auto part = graph.embeddings().find(value);
  if (part == graph.embeddings().end()) return 0;
  return part->second.first_channel * bytes_of(graph.type(value).dtype);
}

/// Those of the graph's inputs and outputs, which lie outside the arena.
std::map<ValueId, Plan::Place> places_of_ports(const Graph& graph, const ValueIds& owners) {
  using Base = Plan::Place::Base;
  std::map<ValueId, Plan::Place> places;
  for (int64_t i = 0; const ValueId input : graph.inputs()) places[input] = {Base::input, i++};
  for (int64_t i = 0; const ValueId output : graph.outputs())
    places[owners[output]] = {Base::output, i++};
  return places;
}

ValueIds owners_of(const Node& node, const ValueIds& owners) {
  ValueIds values = node.values();
  for (ValueId& value : values) value = owners[value];
  return values;
}

/// Those in which a value is embedded, at an offset.
std::vector<size_t> blocks_with_parts(const Graph& graph, const ValueIds& owners,
                                      const std::map<ValueId, size_t>& block_of) {
  std::vector<size_t> blocks;
  for (const auto& [part, place] : graph.embeddings()) {
    if (const auto block = block_of.find(owners[part]); block != block_of.end())
      blocks.push_back(block->second);
  }
  return blocks;
}

}  // namespace

Plan::Plan(const Graph& graph, Device device, const PlanOptions& options, const Tensors& constants)
    : device_(device),
      ranks_(options.ranks),
      graph_(run_passes(graph, options.kernels.plain ? Fusions{} : backend_of(device).fusions(),
                        options, !constants.empty())) {
  require_no_stale_reads(graph_);
  choose_kernels(options.kernels, constants);
  if (!options.kernels.plain && backend_of(device).gains_from_recording())
    set_steps_aside(graph_, steps_);
  place_values();
}

void Plan::choose_kernels(const KernelOptions& options, const Tensors& constants) {
  Backend& backend = backend_of(device_);
  std::map<ValueId, const void*> constant_at;
  for (size_t i = graph_.inputs().size() - constants.size(); const Tensor& constant : constants)
    constant_at[graph_.inputs()[i++]] = constant.defined() ? address_of(constant) : nullptr;
  std::map<size_t, KernelRequest> requests;
  std::vector<std::vector<Kernel>> compiling;
  for (size_t index = 0; index < graph_.nodes().size(); ++index) {
    const Node& node = graph_.nodes()[index];
    if (!needs_a_kernel(graph_, node)) continue;
    KernelRequest request{node.op, graph_.types(node.inputs), graph_.types(node.outputs), options};
    for (const ValueId input : node.inputs) request.constants.push_back(constant_at[input]);
    compiling.push_back(backend.anticipate(request));
    requests.emplace(index, std::move(request));
  }
  for (const auto& [index, request] : requests) {
    const Node& node = graph_.nodes()[index];
    try {
      Kernel kernel = backend.make_kernel(request);
      if (ranks_.size() > 1 && (node.op.as<StartSum>() || node.op.as<FinishSum>()))
        kernel = with_exchange(std::move(kernel), request, summer_of(ranks_, device_));
      steps_.push_back({index, std::move(kernel), {}});
    } catch (const MemoryError&) {
      throw;
    } catch (const Error& error) {
      fail("{}: {}", node.label(), error.what());
    }
  }
}

void Plan::place_values() {
  const ValueIds owners = memory_owners(graph_);
  std::map<ValueId, Place> places = places_of_ports(graph_, owners);
  const auto operands_of = [&](const Step& step) {
    return owners_of(graph_.nodes()[step.node], owners);
  };

  // The first blocks are the steps' workspaces, and the rest are values.
  const std::vector<size_t> ends = ends_of(steps_);
  std::vector<Lifetime> blocks;
  blocks.reserve(steps_.size() + owners.size());
  std::map<ValueId, size_t> last_use;
  for (size_t i = 0; i < steps_.size(); ++i) {
    blocks.push_back({steps_[i].kernel.workspace_bytes, i, ends[i]});
    for (const ValueId value : operands_of(steps_[i]))
      last_use[value] = std::max(last_use[value], ends[i]);
  }
  std::map<ValueId, size_t> block_of;
  // A block whose last value is an output lies in that output, which has no room for offsets.
  std::map<size_t, Place> in_outputs;
  std::set<ValueId> read_aside;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const ValueIds values = operands_of(step);
    if (step.is_aside) read_aside.insert(values.begin(), values.end());
    const Node& node = graph_.nodes()[step.node];
    for (const ValueId spent : overwritable(graph_, node, step.kernel.reusable, owners)) {
      if (places.contains(spent) || last_use[spent] != i || read_aside.contains(spent)) continue;
      const auto output = places.find(node.outputs[0]);
      if (output == places.end()) {
        block_of.try_emplace(node.outputs[0], block_of[spent]);
      } else if (output->second.base == Place::Base::output) {
        in_outputs.emplace(block_of[spent], output->second);
      }
      break;
    }
    for (const ValueId value : values) {
      if (places.contains(value)) continue;
      const auto [entry, is_new] = block_of.try_emplace(value, blocks.size());
      if (is_new) blocks.push_back({graph_.type(value).bytes(), i, i});
      blocks[entry->second].last = std::max(blocks[entry->second].last, last_use[value]);
    }
  }

  for (const size_t block : blocks_with_parts(graph_, owners, block_of)) in_outputs.erase(block);
  for (const auto& [block, place] : in_outputs) blocks[block].bytes = 0;

  const ArenaLayout layout = pack_arena(blocks);
  arena_bytes_ = layout.bytes;
  auto block_places = std::move(in_outputs);
  for (const auto& [value, block] : block_of) {
    const Place in_arena{Place::Base::arena, layout.offsets[block]};
    places[value] = block_places.try_emplace(block, in_arena).first->second;
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    steps_[i].workspace_offset = layout.offsets[i];
    for (const ValueId value : graph_.nodes()[steps_[i].node].values())
      steps_[i].operands.emplace_back(places[owners[value]]).position +=
          offset_in_owner(graph_, value);
  }
}

int64_t Plan::peak_bytes() const {
  int64_t bytes = arena_bytes_;
  for (const ValueId input : graph_.inputs()) bytes += graph_.type(input).bytes();
  for (const ValueId output : graph_.outputs()) bytes += graph_.type(output).bytes();
  return bytes;
}

Tensors Plan::allocate_outputs() const {
  Tensors outputs;
  for (const ValueId output : graph_.outputs()) {
    outputs.push_back(allocate_tensor(graph_.type(output), device_));
  }
  return outputs;
}

}  // namespace convoy::detail
