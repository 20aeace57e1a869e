#include "train/agreement.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"
#include "graph/trace.hpp"
#include "ops/collective.hpp"
#include "ops/unary.hpp"
#include "plan/program.hpp"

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
                     fmt::join(samples.target_names(), ", "));
}

}  // namespace

void require_same_request(Request request, bool is_resumed, bool has_log,
                          const Communicator& ranks) {
  if (ranks.size() == 1) return;
  Choices& chosen = request.chosen;
  // A resumed run does not read the files that it began from, which may be gone.
  const auto describe = [&](const Path& file) {
    return is_resumed ? file.filename().string() : stand_in_for(file);
  };
  if (const auto model = request.model_file()) chosen.model = describe(*model);
  if (const auto weights = request.weights_file()) chosen.weights = describe(*weights);
  if (chosen.val) chosen.val = "other data";
  chosen = chosen.completed();
  require_same(ranks, "settings", request.to_toml() + (has_log ? "a log\n" : "no log\n"));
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
  // Whether there is one of these, and how the others are placed, follows from a rank's share.
  constexpr std::array<std::string_view, 5> incidental{"reshape", "sum", "slice", "broadcast",
                                                       "convert"};
  std::string text = device == Device::cpu() ? "a CPU\n" : "a GPU\n";
  for (int64_t place = 0; const Node& node : step.nodes()) {
    if (std::ranges::count(incidental, node.op.name()) > 0) continue;
    Attributes attributes = node.op.attributes();
    for (const char* key : {"first", "rank", "shape", "scale"}) attributes.erase(key);
    text += fmt::format("{}. {}{}\n", ++place, node.label(), to_string(attributes));
  }
  require_same(ranks, "networks or settings", text);
  require_same_sums(step, ranks);
}

void require_size_free(const Loss& loss, const Tensor& output, const Tensor& targets) {
  const Communicator ranks = Trace::current()->ranks();
  if (ranks.size() == 1) return;
  const auto numbers_for = [&](int64_t samples) {
    Trace trace(Trace::Purpose::run, {ranks});
    const auto resized = [&](const Tensor& x) {
      Shape shape = x.shape();
      if (!shape.empty()) shape[0] = samples * std::max<int64_t>(x.dim(0) / targets.dim(0), 1);
      return trace.add_argument({x.dtype(), shape}, x.device());
    };
    loss(resized(output), resized(targets));
    std::string numbers;
    for (const Node& node : trace.graph().nodes()) {
      if (node.op.as<Unary<Affine>>() || node.op.as<Unary<Quotient>>())
        numbers += to_string(node.op);
    }
    return numbers;
  };
  if (targets.dim(0) == 0 || numbers_for(2) == numbers_for(3)) return;
  fail(
      "fit: the loss computes with the size of its batch, which is only this rank's share; use "
      "mean");
}

std::function<void()> make_state_aligner(nn::NamedTensors state, const Communicator& ranks) {
  if (ranks.size() == 1) return [] {};
  std::erase_if(state,
                [](const nn::NamedTensor& named) { return !is_float(named.tensor.dtype()); });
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
