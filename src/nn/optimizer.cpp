#include <algorithm>
#include <cmath>

#include "convoy/compile.hpp"
#include "convoy/optim.hpp"
#include "graph/backend.hpp"
#include "graph/errors.hpp"
#include "graph/trace.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"

namespace convoy::optim {

using namespace detail;

namespace {

void require_at_least_zero(double value, std::string_view name) {
  if (!(value >= 0 && std::isfinite(value))) {
    fail<UsageError>("the optimizer's {} must be 0 or more, not {}", name, value);
  }
}

double fraction(double value, std::string_view name) {
  if (!(value >= 0 && value < 1)) {
    fail<UsageError>("the optimizer's {} must be from 0 to below 1, not {}", name, value);
  }
  return value;
}

SgdRule rule_of(const Sgd& sgd) { return {fraction(sgd.momentum, "momentum"), sgd.nesterov}; }

AdamRule rule_of(const Adam& adam) {
  require_at_least_zero(adam.epsilon, "epsilon");
  return {fraction(adam.beta1, "beta1"), fraction(adam.beta2, "beta2"), adam.epsilon};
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
  State(const nn::Module* module, Tensors parameters, const Rule& rule)
      : module_(module), parameters_(std::move(parameters)), rule_(rule) {
    std::visit(
        [&](const auto& chosen) {
          rule_of(chosen);  // so that a bad setting is reported here
          set_rate(chosen.rate);
          weight_decay_ = chosen.weight_decay;
        },
        rule_);
    require_at_least_zero(weight_decay_, "weight decay");
  }

  /// The parameters, with the optimizer's state for them made on first use.
  const Tensors& parameters() {
    if (settings_.defined()) return parameters_;
    if (module_) {
      for (const nn::NamedTensor& named : module_->parameters())
        parameters_.push_back(named.tensor);
    }
    if (parameters_.empty()) {
      fail<UsageError>(
          "there are no parameters to train; a module makes its own at its first call");
    }
    const Device device = parameters_.front().device();
    const auto count = std::ssize(parameters_);
    rate_ = Tensor::full({}, host_rate_, DType::f64, device);
    counts_ = Tensor::full({count}, 0, DType::i64, device);
    std::vector<double> rows;
    const int slots =
        std::visit([](const auto& rule) { return decltype(rule_of(rule))::slots; }, rule_);
    for (const Tensor& parameter : parameters_) {
      rows.insert(rows.end(), {1, weight_decay_, 0, 0});
      Tensors& own = slots_.emplace_back();
      for (int i = 0; i < slots; ++i) {
        own.push_back(Tensor::full(parameter.shape(), 0, parameter.dtype(), parameter.device()));
      }
    }
    settings_ = Tensor::from_values({count, 4}, rows, device);
    return parameters_;
  }

  Tensor update(const Tensor& loss, const Tensors& gradients, const Tensor& given_rate) {
    if (given_rate.defined() && type_of(given_rate) != type_of(rate_)) {
      fail<ShapeError>("the rate is {}, but must be {}", type_of(given_rate), type_of(rate_));
    }
    Tensors checked{loss};
    checked.insert(checked.end(), gradients.begin(), gradients.end());
    const Tensors check = apply_all(CheckGradients{}, checked);
    const Tensor& finite = check[0];
    commit_deferred_writes(finite);

    Tensors operands{finite, given_rate.defined() ? given_rate : rate_, settings_, counts_};
    std::visit(
        [&](const auto& chosen) {
          using Formula = decltype(rule_of(chosen));
          if (Formula::counts_updates) apply_all(CountUpdates{}, operands);
          operands.push_back(check[1]);
          for (size_t i = 0; i < parameters_.size(); ++i) {
            operands.insert(operands.end(), {parameters_[i], gradients[i]});
            operands.insert(operands.end(), slots_[i].begin(), slots_[i].end());
          }
          apply_all(Update<Formula>{{}, rule_of(chosen)}, operands);
        },
        rule_);
    return finite;
  }

  void set_rate(double rate) {
    if (!std::isfinite(rate)) fail<UsageError>("the learning rate cannot be {}", rate);
    host_rate_ = rate;
    if (rate_.defined()) write_now(rate_, 0, rate);
  }

  void configure(const Tensor& parameter, const ParameterSettings& settings) {
    const auto identity = [](const Tensor& tensor) { return &tensor.data(); };
    const Tensors& known = parameters();
    const auto found = std::ranges::find(known, identity(parameter), identity);
    if (found == known.end()) {
      fail<UsageError>("{} is not one of this optimizer's parameters", type_of(parameter));
    }
    write_now(settings_, found - known.begin(),
              UpdateSettings{settings.rate_factor, settings.weight_decay.value_or(weight_decay_),
                             settings.clip, settings.frozen ? 1.0 : 0.0});
  }

 private:
  const nn::Module* module_;
  Tensors parameters_;
  Rule rule_;
  double host_rate_ = 0;
  double weight_decay_ = 0;
  Tensor rate_;
  Tensor settings_;
  Tensor counts_;
  std::vector<Tensors> slots_;
};

Optimizer::Optimizer(const nn::Module& module, const Rule& rule)
    : state_(std::make_unique<State>(&module, Tensors{}, rule)) {}

Optimizer::Optimizer(const Tensors& parameters, const Rule& rule)
    : state_(std::make_unique<State>(nullptr, parameters, rule)) {}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

Tensor Optimizer::minimize(const Tensor& loss, const Tensor& rate) {
  const Tensors gradients = grad(loss, state_->parameters());
  return state_->update(loss, gradients, rate);
}

void Optimizer::set_rate(double rate) { state_->set_rate(rate); }

void Optimizer::configure(const Tensor& parameter, const ParameterSettings& settings) {
  state_->configure(parameter, settings);
}

}  // namespace convoy::optim
