// Plans remembered by shape: those of compiled functions, and those of operators run at once.
#include <algorithm>
#include <list>

#include "graph/errors.hpp"
#include "graph/trace.hpp"
#include "plan/constants.hpp"
#include "plan/program.hpp"

namespace convoy::detail {
namespace {

/// Keeps the entries that were used most recently.
template <class Entry>
class RecentCache {
 public:
  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  /// Makes one entry at a time, since tracing may create a module's weights.
  template <class Make>
  std::shared_ptr<Entry> find_or_make(const std::string& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Keyed::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > capacity_) entries_.pop_back();
    }
    return entries_.front().second;
  }

 private:
  using Keyed = std::pair<std::string, std::shared_ptr<Entry>>;
  size_t capacity_;
  std::mutex mutex_;
  std::list<Keyed> entries_;
};

std::string signature_of(const Tensors& tensors) {
  std::string key;
  for (const Tensor& tensor : tensors) {
    const TensorType& type = type_of(tensor);
    key += fmt::format("{}{}{};", type, fmt::join(type.foreign_strides, ","), tensor.device());
  }
  return key;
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
  const auto make = [&] {
    const TracedFunction traced = trace_function(body, native, cache.options);
    return std::make_shared<Program>(cache.folds_constants ? fold_constants(traced) : traced,
                                     plan_options(cache.options, false));
  };
  return cache.find_or_make(signature_of(native), make)->run(native);
}

std::function<Tensor(const Tensor&)> compile_inference(
    std::function<Tensor(const Tensor&)> function) {
  const auto cache = make_program_cache({.deterministic = true});
  cache->folds_constants = true;
  const Body body = [function = std::move(function)](const Tensors& x) {
    return Tensors{function(x[0])};
  };
  return [cache, body](const Tensor& x) { return run_cached(*cache, body, {x}).front(); };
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
