// Plans remembered by shape: those of compiled functions, and those of operators run at once.
#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "plan/program.hpp"
#include "plan/recent_cache.hpp"

namespace convoy::detail {
namespace {

std::string signature_of(const Tensors& tensors) {
  std::string key;
  for (const Tensor& tensor : tensors) {
    const TensorType& type = type_of(tensor);
    key += fmt::format("{}{}/{}x{}{};", type, fmt::join(type.foreign_strides, ","),
                       type.panel_groups, type.panel_width, tensor.device());
  }
  return key;
}

/// Where this rank's samples lie in the batch, by the first argument that has an axis.
std::optional<Share> share_of(const Tensors& arguments, const Communicator& ranks) {
  const auto found = std::ranges::find_if(arguments, [](const Tensor& x) { return x.rank() > 0; });
  const std::vector<int64_t> counts =
      gather_values(ranks, "samples", found == arguments.end() ? 0 : found->dim(0));
  if (found == arguments.end()) return std::nullopt;
  return Share{std::reduce(counts.begin(), counts.begin() + ranks.rank()), found->dim(0)};
}

}  // namespace

/// Each program holds an arena, so few are kept.
class ProgramCache : public RecentCache<Program> {
 public:
  explicit ProgramCache(CompileOptions options) : RecentCache(8), options(std::move(options)) {}
  CompileOptions options;
  bool folds_constants = false;
};

std::shared_ptr<ProgramCache> make_program_cache(const CompileOptions& options) {
  return std::make_shared<ProgramCache>(options);
}

Tensors run_cached(ProgramCache& cache, const Body& body, const Tensors& arguments) {
  if (Trace::current()) return body(arguments);
  Tensors native = arguments;
  for (Tensor& argument : native) {
    if (!type_of(argument).is_native()) argument = argument.clone();
  }
  const Communicator& ranks = cache.options.ranks;
  const auto make = [&] {
    const std::optional<Share> share = share_of(native, ranks);
    const auto body_of_share = [&](const Tensors& symbols) {
      if (share) Trace::current()->set_share(*share);
      return body(symbols);
    };
    const TracedFunction traced = trace_function(body_of_share, native, cache.options);
    require_same_sums(traced.graph, ranks);
    return std::make_shared<Program>(
        cache.folds_constants ? fold_constants(traced, {}, cache.options.bfloat16) : traced,
        plan_options(cache.options, false));
  };
  // All ranks plan when any one has to, since NCCL's graphs are recorded and launched together.
  std::string key = signature_of(native);
  if (ranks.size() > 1) key = fmt::format("{}", fmt::join(gather(ranks, "shapes", key), "|"));
  return cache.find_or_make(key, make)->run(native);
}

Body compile_inference(Body body, bool bfloat16) {
  const auto cache = make_program_cache({.bfloat16 = bfloat16, .deterministic = true});
  cache->folds_constants = true;
  return [cache, body = std::move(body)](const Tensors& x) { return run_cached(*cache, body, x); };
}

std::function<Tensor(const Tensor&)> compile_inference(
    std::function<Tensor(const Tensor&)> function, bool bfloat16) {
  const Body body = [function = std::move(function)](const Tensors& x) {
    return Tensors{function(x[0])};
  };
  return [compiled = compile_inference(body, bfloat16)](const Tensor& x) {
    return compiled({x}).front();
  };
}

Tensors run_traced(const std::function<Tensors()>& body) {
  if (Trace::current()) return body();
  const TracedFunction function = trace_function([&](const Tensors&) { return body(); }, {});
  return run_once(std::make_shared<Plan>(function.graph, function.device, PlanOptions{}),
                  function.captured);
}

Tensors run_at_once(const Op& op, const Tensors& operands) {
  // Never destroyed, since a plan's kernels must not outlive the vendors' libraries.
  static auto& plans = *new RecentCache<const Plan>(256);
  const auto make = [&] {
    Graph graph;
    for (const Tensor& operand : operands) graph.add_input(type_of(operand));
    for (const ValueId output : graph.add(op, graph.inputs(), LayerScope::current())) {
      graph.add_output(output);
    }
    return std::make_shared<Plan>(graph, operands.front().device(), PlanOptions{});
  };
  return run_once(plans.find_or_make(to_string(op) + signature_of(operands), make), operands);
}

}  // namespace convoy::detail
