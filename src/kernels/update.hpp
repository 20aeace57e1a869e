#pragma once

#include "kernels/call.hpp"
#include "ops/update.hpp"

namespace convoy::detail {

template <class Loops>
void run_plain(const ScheduledRate& op, const Call& call) {
  const auto* clock = call.input<int64_t>(0);
  auto* rate = call.output<double>();
  Loops::for_each(call, 1, [=] CONVOY_DEVICE(int64_t) { *rate = op.at(clock[1]); });
}

/// A gradient for weights of type T, which the precision pass may have left in bfloat16.
template <class T>
struct GradientTensor {
  int64_t size;
  const void* data;
  int32_t parameter;
  bool is_narrow;

  static GradientTensor at(const Call& call, size_t operand, size_t parameter) {
    const TensorType& type = call.input_types[operand];
    return {type.size(), call.inputs[operand], static_cast<int32_t>(parameter),
            type.dtype == DType::bf16};
  }
};

/// In double, where the square of no finite float overflows.
template <class Stored>
CONVOY_DEVICE double sum_of_squares(const Stored* values, Span span) {
  double sum = 0;
  CONVOY_SIMD(reduction(+ : sum))
  for (int64_t i = span.begin; i < span.end; i += span.step) sum += double{values[i]} * values[i];
  return sum;
}

template <class Loops, class Stored>
void run_plain(const CheckGradients&, const Call& call) {
  using T = Compute<Stored>;
  const auto* loss = call.input<Stored>(0);
  const auto* settings = call.input<UpdateSettings>(1);
  auto* finite = call.output<int32_t>(0);
  auto* norm = call.output<double>(1);
  Loops::sum_spans(
      call, call.input_types.size() - 2,
      [&](size_t k) { return GradientTensor<T>::at(call, k + 2, k); },
      [=] CONVOY_DEVICE(const GradientTensor<T>& item, Span span) {
        if (settings[item.parameter].frozen != 0) return 0.0;
        return item.is_narrow ? sum_of_squares(static_cast<const BFloat16*>(item.data), span)
                              : sum_of_squares(static_cast<const T*>(item.data), span);
      },
      [=] CONVOY_DEVICE(double sum) {
        *norm = std::sqrt(sum);
        *finite = std::isfinite(sum) && std::isfinite(T(*loss)) ? 1 : 0;
      });
}

template <class Loops>
void run_plain(const CountUpdates&, const Call& call) {
  const auto* finite = call.input<int32_t>(UpdateOperands::finite);
  const auto* rate = call.input<double>(UpdateOperands::rate);
  const auto* settings = call.input<UpdateSettings>(UpdateOperands::settings);
  auto* counts = call.output<int64_t>();
  Loops::for_each(call, call.output_types[0].size(), [=] CONVOY_DEVICE(int64_t k) {
    if (settings[k].moves(*finite != 0, *rate)) ++counts[k];
  });
}

template <class T>
struct UpdatedTensor : GradientTensor<T> {
  T* weights;
  T* first_slot;
  T* second_slot;
};

template <class T, class Gradient, class Step>
CONVOY_DEVICE void update_span(const Step step, T gradient_scale, T clip,
                               const Gradient* __restrict__ gradient, T* __restrict__ weights,
                               T* __restrict__ first_slot, T* __restrict__ second_slot, Span span) {
  CONVOY_SIMD()
  for (int64_t i = span.begin; i < span.end; i += span.step) {
    const T moved =
        step(weights[i], gradient_scale * T(gradient[i]), first_slot + i, second_slot + i);
    const T capped = moved > clip ? clip : moved;
    weights[i] = capped < -clip ? -clip : capped;
  }
}

template <class Loops, class T, class Rule>
void update_parameters(const Update<Rule>& op, const Call& call) {
  const Rule rule = op.rule;
  const double max_norm = op.max_norm;
  const auto* finite = call.input<int32_t>(UpdateOperands::finite);
  const auto* rate = call.input<double>(UpdateOperands::rate);
  const auto* all_settings = call.input<UpdateSettings>(UpdateOperands::settings);
  const auto* counts = call.input<int64_t>(UpdateOperands::counts);
  const auto* norm = call.input<double>(UpdateOperands::norm);
  const auto item_at = [&](size_t k) {
    const size_t result = k * (1 + Rule::slots);
    return UpdatedTensor<T>{
        GradientTensor<T>::at(call, UpdateOperands::parameters + k * (2 + Rule::slots) + 1, k),
        call.output<T>(result), call.output<T>(result + 1), call.output<T>(result + Rule::slots)};
  };
  Loops::for_each_span(
      call, call.output_types.size() / (1 + Rule::slots), item_at,
      [=] CONVOY_DEVICE(const UpdatedTensor<T>& item, Span span) {
        const UpdateSettings settings = all_settings[item.parameter];
        if (!settings.moves(*finite != 0, *rate)) return;
        const auto step = rule.template begin<T>(
            {*rate * settings.rate_factor, settings.weight_decay, counts[item.parameter]});
        const auto scale = T(max_norm > 0 ? std::fmin(max_norm / (*norm + 1e-6), 1.0) : 1.0);
        const T clip = settings.clip > 0 ? T(settings.clip) : std::numeric_limits<T>::infinity();
        if (item.is_narrow) {
          update_span(step, scale, clip, static_cast<const BFloat16*>(item.data), item.weights,
                      item.first_slot, item.second_slot, span);
        } else {
          update_span(step, scale, clip, static_cast<const T*>(item.data), item.weights,
                      item.first_slot, item.second_slot, span);
        }
      });
}

/// The rate comes first and is always float64, so the weights give the type.
template <class Loops, class Rule>
void run_plain(const Update<Rule>& op, const Call& call) {
  if (call.output_types[0].dtype == DType::f64) return update_parameters<Loops, double>(op, call);
  update_parameters<Loops, float>(op, call);
}

template <class T>
struct AveragedTensor {
  int64_t size;
  const T* value;
  T* average;
};

template <class Loops, class T>
void run_plain(const MoveAverages& op, const Call& call) {
  const auto pull = Compute<T>(1 - op.decay);
  const auto item_at = [&](size_t k) {
    return AveragedTensor<T>{call.output_types[k].size(), call.input<T>(2 * k + 1),
                             call.output<T>(k)};
  };
  Loops::for_each_span(call, call.output_types.size(), item_at,
                       [=] CONVOY_DEVICE(const AveragedTensor<T>& item, Span span) {
                         for (int64_t i = span.begin; i < span.end; i += span.step) {
                           item.average[i] =
                               T(item.average[i] + pull * (item.value[i] - item.average[i]));
                         }
                       });
}

}  // namespace convoy::detail
