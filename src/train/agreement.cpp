#include "train/agreement.hpp"

#include <algorithm>

#include "convoy/ops.hpp"
#include "data/checksum.hpp"
#include "graph/errors.hpp"
#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"
#include "ops/collective.hpp"

namespace convoy::detail {
namespace {

std::string stand_in_for(const Path& file) {
  return fmt::format("a file with the checksum {:08x}", extend_checksum(0, read_file(file)));
}

std::string describe_tensor(std::string_view role, const Tensor& tensor) {
  std::vector<std::byte> bytes(type_of(tensor).bytes());
  to_row_major_bytes(tensor, bytes.data());
  return fmt::format("{} {} with the checksum {:08x}\n", role, type_of(tensor),
                     extend_checksum(0, bytes));
}

std::string describe_samples(std::string_view role, const SurveyedSamples& samples) {
  return fmt::format("{} to {}, with the checksum {:08x}\nthe classes {}\n",
                     counted(samples.count(), "sample"), role, samples.fingerprint(),
                     fmt::join(samples.labels.names, ", "));
}

}  // namespace

void require_same_request(const TrainingJob& job) {
  if (job.ranks.size() == 1) return;
  Recipe recipe = job.recipe;
  Settings& settings = recipe.settings;
  if (const auto model = recipe.model_file()) settings.model = stand_in_for(*model);
  if (settings.weights) settings.weights = stand_in_for(*settings.weights);
  if (settings.val) settings.val = "other data";
  require_same(job.ranks, "settings", recipe.to_toml() + (job.log ? "a log\n" : "no log\n"));
}

void require_same_data(const TrainingData& data, const Communicator& ranks) {
  if (ranks.size() == 1) return;
  require_same(
      ranks, "data",
      describe_samples("train on", data.train) + describe_samples("score on", data.validation));
}

void require_same_arguments(const Dataset& data, const FitOptions& options) {
  const Communicator& ranks = options.compile.ranks;
  if (ranks.size() == 1) return;
  require_same(ranks, "data",
               describe_tensor("inputs", data.inputs) + describe_tensor("targets", data.targets));
  const double decay =
      std::visit([](const auto& rule) { return rule.weight_decay; }, options.optimizer);
  require_same(ranks, "settings",
               fmt::format("batch {}\nseed {}\nweight decay {}\nweight clip {}\nbfloat16 {}\n",
                           options.batch, options.seed, decay, options.limits.weight_clip,
                           options.compile.bfloat16));
}

void require_same_step(const Graph& step, Device device, const Communicator& ranks) {
  if (ranks.size() == 1) return;
  std::string text = device == Device::cpu() ? "a CPU\n" : "a GPU\n";
  for (int64_t sums = 0; const Node& node : step.nodes()) {
    if (node.op.as<StartSum>()) {
      text += fmt::format("sum {} of {}\n", ++sums, step.type(node.outputs[0]));
    } else if (node.op.as<ScheduledRate>() || !node.op.overwrites(node.inputs.size()).empty()) {
      text += to_string(node.op) + '\n';
    }
  }
  require_same(ranks, "networks or settings", text);
}

std::function<void()> make_state_aligner(const nn::Module& module, const Communicator& ranks) {
  if (ranks.size() == 1) return [] {};
  nn::NamedTensors state = module.state();
  std::erase_if(state,
                [](const nn::NamedTensor& named) { return !is_float(named.tensor.dtype()); });
  std::string shapes;
  for (const auto& [name, tensor] : state) shapes += fmt::format("{} {}\n", name, type_of(tensor));
  require_same(ranks, "networks", shapes);
  const auto align = [state, leads = ranks.rank() == 0] {
    Buckets buckets;
    for (const auto& [name, tensor] : state) buckets.add(leads ? tensor : full_like(tensor, 0));
    const Tensors sums = buckets.finish();
    for (size_t i = 0; i < state.size(); ++i)
      state[i].tensor.assign(sums[i].to(state[i].tensor.dtype()));
  };
  return compile(align, {.ranks = ranks});
}

}  // namespace convoy::detail
