#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "convoy/compile.hpp"
#include "convoy/ops.hpp"
#include "convoy/optim.hpp"
#include "graph/backend.hpp"
#include "graph/trace.hpp"
#include "nn/orthogonalize.hpp"
#include "ops/sampling.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"

namespace convoy::optim {

using namespace detail;

namespace {

double at_least_zero(double value, std::string_view name) {
  if (!(value >= 0 && std::isfinite(value))) {
    fail<UsageError>("the optimizer's {} must be 0 or more, not {}", name, value);
  }
  return value;
}

double fraction(double value, std::string_view name) {
  if (!(value >= 0 && value < 1)) {
    fail<UsageError>("the optimizer's {} must be from 0 to below 1, not {}", name, value);
  }
  return value;
}

SgdRule rule_of(const Sgd& sgd) { return {fraction(sgd.momentum, "momentum"), sgd.nesterov}; }

SgdRule rule_of(const Momentum& rule) { return {fraction(rule.momentum, "momentum"), false, true}; }

template <class AnyAdam>
AdamRule rule_of(const AnyAdam& adam) {
  return {fraction(adam.beta1, "beta1"), fraction(adam.beta2, "beta2"),
          at_least_zero(adam.epsilon, "epsilon"), std::is_same_v<AnyAdam, AdamW>};
}

AdagradRule rule_of(const Adagrad& adagrad) { return {at_least_zero(adagrad.epsilon, "epsilon")}; }

RmsPropRule rule_of(const RmsProp& rms) {
  return {fraction(rms.smoothing, "smoothing"), at_least_zero(rms.epsilon, "epsilon")};
}

/// For the parameters that are not made orthogonal.
AdamRule rule_of(const Muon& muon) {
  fraction(muon.momentum, "momentum");
  if (muon.iterations < 1 || muon.iterations > 100)
    fail<UsageError>("the optimizer's iterations must be from 1 to 100, not {}", muon.iterations);
  return {.beta2 = 0.99, .decoupled = true};
}

Tensor new_zeros_like(const Tensor& tensor) {
  return Tensor::full(tensor.shape(), 0, tensor.dtype(), tensor.device());
}

/// Writes at once, even inside a trace.
void write_now(const Tensor& target, size_t index, const auto& value) {
  backend_of(target.device())
      .upload(static_cast<std::byte*>(address_of(target)) + index * sizeof(value), &value,
              sizeof(value));
}

}  // namespace

class Optimizer::State {
 public:
  State(const nn::Module* module, Tensors parameters, const Rule& rule, const Limits& limits)
      : module_(module), parameters_(std::move(parameters)), rule_(rule), limits_(limits) {
    std::visit(
        [&](const auto& chosen) {
          slots_for_each_ = rule_of(chosen).slots;
          set_rate(chosen.rate);
          weight_decay_ = at_least_zero(chosen.weight_decay, "weight decay");
        },
        rule_);
    at_least_zero(limits.max_gradient_norm, "largest gradient norm");
    at_least_zero(limits.weight_clip, "weight clip");
  }

  /// The parameters, with the optimizer's state for them made on first use.
  const Tensors& parameters() {
    if (settings_.defined()) {
      if (module_ && module_->parameters().size() != parameters_.size()) {
        fail<UsageError>(
            "the module has gained parameters since its optimizer was first used; make a new "
            "optimizer");
      }
      return parameters_;
    }
    for (const Tensor& parameter : parameters_) is_bias_.push_back(parameter.rank() < 2);
    for (const auto& [name, tensor] : module_ ? module_->parameters() : nn::NamedTensors{}) {
      parameters_.push_back(tensor);
      is_bias_.push_back(name == "bias" || name.ends_with(".bias"));
    }
    if (parameters_.empty()) {
      fail<UsageError>(
          "there are no parameters to train; a module makes its own at its first call");
    }
    std::vector<UpdateSettings> rows;
    std::set<const TensorData*> seen;
    for (const Tensor& parameter : parameters_) {
      if (!seen.insert(&data_of(parameter)).second)
        fail<UsageError>("the optimizer was given {} twice", type_of(parameter));
      rows.push_back(row_for(rows.size(), {}));
      std::generate_n(std::back_inserter(slots_.emplace_back()), slots_for_each_,
                      [&] { return new_zeros_like(parameter); });
    }
    const Device device = parameters_.front().device();
    rate_ = Tensor::full({}, host_rate_, DType::f64, device);
    counts_ = Tensor::full({std::ssize(rows)}, 0, DType::i64, device);
    settings_ = from_row_major_bytes(rows.data(), {DType::f64, {std::ssize(rows), 4}}, device);
    return parameters_;
  }

  /// The running sums of the gradients, made on first use.
  const Tensors& sums() {
    if (sums_.empty())
      std::ranges::transform(parameters(), std::back_inserter(sums_), new_zeros_like);
    return sums_;
  }

  /// Gives the flag that the step is finite and the gradients' norm, and commits what waited for
  /// it.
  Tensors check_and_commit(const Tensor& loss, const Tensors& gradients) {
    Tensors checked{loss, settings_};
    checked.insert(checked.end(), gradients.begin(), gradients.end());
    Tensors check = apply_all(CheckGradients{}, checked);
    commit_deferred_writes(check[0]);
    return check;
  }

  Tensor update(const Tensor& loss, const Tensors& gradients, const Tensor& given_rate) {
    if (given_rate.defined() && type_of(given_rate) != type_of(rate_)) {
      fail<ShapeError>("the rate is {}, but must be {}", type_of(given_rate), type_of(rate_));
    }
    const Tensors check = check_and_commit(loss, gradients);
    const Tensors shared{check[0], given_rate.defined() ? given_rate : rate_, settings_, counts_,
                         check[1]};
    std::visit([&](const auto& chosen) { move_all(chosen, shared, gradients); }, rule_);
    return check[0];
  }

  /// A step without a loss, which works outside a trace too.
  Tensor update(const Tensors& gradients) {
    const Tensors& known = parameters();
    if (gradients.size() != known.size()) {
      fail<ShapeError>("the optimizer has {}, and was given {}",
                       counted(std::ssize(known), "parameter"),
                       counted(std::ssize(gradients), "gradient"));
    }
    for (size_t i = 0; i < known.size(); ++i) {
      if (gradients[i].shape() != known[i].shape() || gradients[i].dtype() != known[i].dtype())
        fail<ShapeError>("{} is no gradient of {}", type_of(gradients[i]), type_of(known[i]));
    }
    return update(Tensor::full({}, 0, known.front().dtype(), known.front().device()), gradients,
                  {});
  }

  History history() {
    parameters();
    return {slots_, counts_};
  }

  void set_rate(double rate) {
    if (!std::isfinite(rate)) fail<UsageError>("the learning rate cannot be {}", rate);
    host_rate_ = rate;
    if (rate_.defined()) write_now(rate_, 0, rate);
  }

  void configure(const Tensor& parameter, const ParameterSettings& settings) {
    const auto identity = [](const Tensor& tensor) { return &data_of(tensor); };
    const Tensors& known = parameters();
    const auto found = std::ranges::find(known, identity(parameter), identity);
    if (found == known.end()) {
      fail<UsageError>("{} is not one of this optimizer's parameters", type_of(parameter));
    }
    const size_t index = found - known.begin();
    write_now(settings_, index, row_for(index, settings));
  }

 private:
  /// Places among the parameters, in their order.
  using Group = std::vector<int64_t>;

  /// The operands of an Update of these parameters alone. `shared` is what all updates begin with.
  [[nodiscard]] Tensors operands_for(const Group& group, Tensors shared,
                                     const Tensors& gradients) const {
    if (group.size() < parameters_.size()) {
      const Tensor rows = Tensor::from_values({std::ssize(group)}, group, rate_.device());
      for (const size_t table : {UpdateOperands::settings, UpdateOperands::counts})
        shared[table] = apply_op(TakeRows{}, shared[table], rows);
    }
    for (const int64_t i : group) {
      shared.insert(shared.end(), {parameters_[i], gradients[i]});
      shared.insert(shared.end(), slots_[i].begin(), slots_[i].end());
    }
    return shared;
  }

  template <class Formula>
  void move(const Group& group, const Formula& formula, const Tensors& shared,
            const Tensors& gradients) const {
    if (group.empty()) return;
    apply_all(Update<Formula>{{}, formula, limits_.max_gradient_norm},
              operands_for(group, shared, gradients));
  }

  static void count_updates(const Tensors& shared) {
    apply_all(CountUpdates{}, {shared.begin(), shared.begin() + UpdateOperands::norm});
  }

  void move_all(const auto& rule, const Tensors& shared, const Tensors& gradients) const {
    if (rule_of(rule).counts_updates) count_updates(shared);
    Group all(parameters_.size());
    std::iota(all.begin(), all.end(), 0);
    move(all, rule_of(rule), shared, gradients);
  }

  void move_all(const Muon& muon, const Tensors& shared, const Tensors& gradients) const {
    Group matrices, others;
    for (int64_t i = 0; i < std::ssize(parameters_); ++i)
      (is_matrix(i) && parameters_[i].dim(1) > 1 ? matrices : others).push_back(i);
    if (module_ && !matrices.empty()) {
      others.insert(std::ranges::upper_bound(others, matrices.back()), matrices.back());
      matrices.pop_back();
    }
    count_updates(shared);
    move(others, rule_of(muon), shared, gradients);
    if (matrices.empty()) return;
    move(matrices, LookAheadRule{muon.momentum}, shared, gradients);
    Tensors directions;
    for (const int64_t i : matrices) directions.push_back(slots_[i].back());
    const Tensors steps = orthogonalized(directions, muon.iterations);
    // Plain descent takes those steps, and its velocity is the slot that has served its purpose.
    Tensors operands = operands_for(matrices, shared, gradients);
    operands.resize(UpdateOperands::parameters);
    for (size_t k = 0; k < matrices.size(); ++k)
      operands.insert(operands.end(), {parameters_[matrices[k]], steps[k], directions[k]});
    apply_all(Update<SgdRule>{}, operands);
  }

  [[nodiscard]] bool is_matrix(size_t parameter) const {
    return !is_bias_[parameter] && parameters_[parameter].rank() >= 2;
  }

  [[nodiscard]] UpdateSettings row_for(size_t parameter, const ParameterSettings& settings) const {
    const bool decays = !std::holds_alternative<Muon>(rule_) || is_matrix(parameter);
    return {settings.rate_factor, settings.weight_decay.value_or(decays ? weight_decay_ : 0),
            settings.clip.value_or(is_bias_[parameter] ? 0 : limits_.weight_clip),
            settings.frozen ? 1.0 : 0.0};
  }

  const nn::Module* module_;
  Tensors parameters_;
  std::vector<bool> is_bias_;
  Rule rule_;
  Limits limits_;
  int slots_for_each_ = 0;
  double host_rate_ = 0;
  double weight_decay_ = 0;
  Tensors sums_;
  Tensor rate_;
  Tensor settings_;
  Tensor counts_;
  std::vector<Tensors> slots_;
};

Optimizer::Optimizer(const nn::Module& module, const Rule& rule, const Limits& limits)
    : state_(std::make_unique<State>(&module, Tensors{}, rule, limits)) {}

Optimizer::Optimizer(const Tensors& parameters, const Rule& rule, const Limits& limits)
    : state_(std::make_unique<State>(nullptr, parameters, rule, limits)) {}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

Tensor Optimizer::minimize(const Tensor& loss, const Tensor& rate) {
  const Tensors gradients = grad(loss, state_->parameters());
  return state_->update(loss, gradients, rate);
}

Tensor Optimizer::accumulate(const Tensor& loss) {
  const Tensors gradients = grad(loss, state_->parameters());
  const Tensors& sums = state_->sums();
  for (size_t i = 0; i < sums.size(); ++i) sums[i].assign(sums[i] + gradients[i]);
  return state_->check_and_commit(loss, gradients).front();
}

Tensor Optimizer::step() {
  const auto update_and_clear = [&] {
    const Tensors& sums = state_->sums();
    const Tensor finite = state_->update(sums);
    for (const Tensor& sum : sums) sum.assign(full_like(sum, 0));
    commit_deferred_writes();
    return Tensors{finite};
  };
  return run_traced(update_and_clear).front();
}

Tensor Optimizer::step(const Tensors& gradients) {
  return run_traced([&] { return Tensors{state_->update(gradients)}; }).front();
}

History Optimizer::history() { return state_->history(); }

void Optimizer::set_rate(double rate) { state_->set_rate(rate); }

void Optimizer::configure(const Tensor& parameter, const ParameterSettings& settings) {
  state_->configure(parameter, settings);
}

}  // namespace convoy::optim
