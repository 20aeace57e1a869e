// With class weights w, smoothing s and K classes, a row whose label is y has the targets
//   t[c] = (1 - s) w[y] [c == y] + s w[c] / K,
// the loss sum(t[c] (lse - x[c])), and the gradient sum(t) softmax(x)[c] - t[c].
#pragma once

#include "kernels/call.hpp"
#include "kernels/softmax_sum.hpp"
#include "ops/loss.hpp"

namespace convoy::detail {

template <class T>
struct LogitSums {
  SoftmaxSum<T> softmax;
  /// Measured from the row's first logit.
  T weighted_logits = 0;
  T weights = 0;

  CONVOY_HOST_DEVICE friend LogitSums operator+(const LogitSums& a, const LogitSums& b) {
    return {a.softmax + b.softmax, a.weighted_logits + b.weighted_logits, a.weights + b.weights};
  }
};

struct WeightedLoss {
  double loss = 0;
  double weight = 0;

  CONVOY_HOST_DEVICE friend WeightedLoss operator+(WeightedLoss a, WeightedLoss b) {
    return {a.loss + b.loss, a.weight + b.weight};
  }
};

template <class Loops, class T>
void run_plain(const CrossEntropy& op, const Call& call) {
  using A = Compute<T>;
  const T* logits = call.input<T>(0);
  const auto* labels = call.input<int64_t>(1);
  const A* weights = call.optional_input<A>(2);
  A* loss = call.output<A>(0);
  auto* rows = call.output<RowLoss<A>>(1);
  A* total_weight = call.output<A>(2);
  Fault* fault = call.fault;
  const int64_t classes = call.input_types[0].dim(1);
  const int64_t row_count = call.input_types[1].size();
  const int64_t ignored_label = op.ignored_label;
  const auto on_label = A(1 - op.smoothing);
  const auto on_each = A(op.smoothing / static_cast<double>(classes));
  const bool divides = op.divides;

  Loops::template reduce<LogitSums<A>>(
      call, row_count, classes,
      [=] CONVOY_DEVICE(int64_t row, int64_t c) {
        const A logit = logits[row * classes + c];
        const A weight = weights ? weights[c] : 1;
        return LogitSums<A>{SoftmaxSum<A>::of(logit), weight * (logit - logits[row * classes]),
                            weight};
      },
      [=] CONVOY_DEVICE(int64_t row, LogitSums<A> sums) {
        const int64_t label = labels[row];
        const A largest = sums.softmax.largest;
        const A log_sum = std::log(sums.softmax.scaled);
        const auto surprise = [&](int64_t c) {
          return largest - logits[row * classes + c] + log_sum;
        };
        rows[row] = {largest, log_sum, 0, 0, 0};
        if (label == ignored_label) return;
        if (label < 0 || label >= classes) {
          *fault = Fault::label_out_of_range;
          rows[row].loss = std::numeric_limits<A>::quiet_NaN();
          return;
        }
        const A weight = weights ? weights[label] : 1;
        // Without smoothing, another class's logit may be minus infinity.
        const A smoothed =
            on_each > 0 ? on_each * (surprise(0) * sums.weights - sums.weighted_logits) : 0;
        rows[row] = {largest, log_sum, on_label * weight * surprise(label) + smoothed, weight,
                     on_label * weight + on_each * sums.weights};
      });
  Loops::template reduce<WeightedLoss>(
      call, 1, row_count,
      [=] CONVOY_DEVICE(int64_t, int64_t row) {
        return WeightedLoss{rows[row].loss, rows[row].label_weight};
      },
      [=] CONVOY_DEVICE(int64_t, WeightedLoss sums) {
        // A batch with every label ignored teaches nothing, and is no failure.
        *total_weight = A(divides && sums.weight == 0 ? 1 : sums.weight);
        *loss = A(divides ? sums.loss / *total_weight : sums.loss);
      });
}

template <class Loops, class T>
void run_plain(const CrossEntropyGrad& op, const Call& call) {
  using A = Compute<T>;
  const T* logits = call.input<T>(0);
  const auto* labels = call.input<int64_t>(1);
  const auto* rows = call.input<RowLoss<A>>(2);
  const A* total_weight = call.input<A>(3);
  const A* dy = call.input<A>(4);
  const A* weights = call.optional_input<A>(5);
  const auto dx = call.output_planes<T>();
  const int64_t ignored_label = op.ignored_label;
  const auto on_label = A(1 - op.smoothing);
  const auto on_each = A(op.smoothing / static_cast<double>(dx.c));
  Loops::for_each(
      call, dx,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t index = (at.n * dx.h + at.i) * dx.w + at.j;
        const RowLoss<A> row = rows[index];
        const A target = (at.c == labels[index] ? on_label * row.label_weight : 0) +
                         on_each * (weights ? weights[at.c] : 1);
        const A derivative =
            row.target_mass * exponential(logits[at.index] - row.largest - row.log_sum) - target;
        dx.store(at, labels[index] == ignored_label ? 0 : derivative * *dy / *total_weight);
      },
      8);
}

/// Calls `visit` with the type that stores the targets. Only under the bfloat16 pass is it not y's.
template <class Y, class Visit>
void visit_targets(const Call& call, const Visit& visit) {
  if constexpr (!std::is_same_v<Y, double>) {
    if (call.input_types[1].dtype == DType::bf16) return visit(std::type_identity<BFloat16>{});
  }
  visit(std::type_identity<Compute<Y>>{});
}

template <class Visit>
void visit_formula(const ElementLoss& loss, const Visit& visit) {
  using Kind = ElementLoss::Kind;
  if (loss.kind == Kind::squared) return visit(LossFormula<Kind::squared>{});
  if (loss.kind == Kind::absolute) return visit(LossFormula<Kind::absolute>{});
  visit(LossFormula<Kind::logistic>{});
}

template <class Loops, class Y, class Target, class Formula>
void sum_element_losses(Formula, const Call& call) {
  using A = Compute<Y>;
  constexpr int64_t run = 8;
  const Y* y = call.input<Y>(0);
  const auto* t = call.input<Target>(1);
  A* total = call.output<A>();
  const int64_t count = call.input_types[0].size();
  const int64_t runs = count / run;
  Loops::template reduce<double>(
      call, 1, runs + 1,
      [=] CONVOY_DEVICE(int64_t, int64_t k) {
        A sum = 0;
        if (k == runs) {
          for (int64_t i = runs * run; i < count; ++i) sum += Formula::value(A(y[i]), A(t[i]));
          return double{sum};
        }
        const auto values = read_run<run>(y + k * run).values;
        const auto targets = read_run<run>(t + k * run).values;
#ifndef __CUDACC__  // where it would unroll the loop in part, and take the arrays out of registers
        CONVOY_SIMD(reduction(+ : sum))
#endif
        for (int i = 0; i < run; ++i) sum += Formula::value(values[i], targets[i]);
        return double{sum};
      },
      [=] CONVOY_DEVICE(int64_t, double sum) { *total = A(sum); });
}

template <class Loops, class T>
void run_plain(const ElementLossSum& op, const Call& call) {
  visit_targets<T>(call, [&]<class Target>(std::type_identity<Target>) {
    visit_formula(op, [&](auto formula) { sum_element_losses<Loops, T, Target>(formula, call); });
  });
}

template <class T, class Formula, bool OfTarget>
struct ScaledDerivative {
  const T* dy;

  CONVOY_HOST_DEVICE T operator()(T y, T t) const {
    return *dy * Formula::derivative(y, t, OfTarget);
  }
};

template <class Loops, class T>
void run_plain(const ElementLossGrad& op, const Call& call) {
  using A = Compute<T>;
  visit_targets<T>(call, [&]<class Target>(std::type_identity<Target>) {
    visit_formula(op, [&]<class Formula>(Formula) {
      const auto into = [&](auto* gradient, auto of_target) {
        Loops::map(call, call.input_types[0].size(), gradient,
                   ScaledDerivative<A, Formula, decltype(of_target)::value>{call.input<A>(2)},
                   call.input<T>(0), call.input<Target>(1));
      };
      op.of_target ? into(call.output<Target>(), std::true_type{})
                   : into(call.output<T>(), std::false_type{});
    });
  });
}

}  // namespace convoy::detail
