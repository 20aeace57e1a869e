// A case is a function of tensors with a plain float64 reference. operators_test.cpp runs each on
// every device and type, and tests/peer compares it with PyTorch.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "convoy/convoy.hpp"
#include "plan/program.hpp"
#include "support/array.hpp"

namespace convoy::test {

struct Input {
  enum class Kind : uint8_t {
    data,       ///< Has the type under test.
    parameter,  ///< The same, except that it stays float32 beside bfloat16.
    integer,    ///< Has `integer_type`, from `low` to below `high`.
  };
  Shape shape;
  double low = -2;
  double high = 2;
  Kind kind = Kind::data;
  bool has_gradient = true;
  DType integer_type = DType::i64;
  /// If there are any, these are its values in place of random ones.
  std::vector<double> values = {};

  [[nodiscard]] Input fixed() const {
    Input result = *this;
    result.has_gradient = false;
    return result;
  }
  [[nodiscard]] Input with(std::vector<double> given) const {
    Input result = *this;
    result.values = std::move(given);
    return result;
  }
};

inline Input data(Shape shape, double low = -2, double high = 2) {
  return {std::move(shape), low, high};
}
inline Input parameter(Shape shape, double low = -1, double high = 1) {
  return {std::move(shape), low, high, Input::Kind::parameter};
}
inline Input integers(Shape shape, double below, DType dtype = DType::i64) {
  return {std::move(shape), 0, below, Input::Kind::integer, false, dtype};
}
/// With the seed 7.
inline Input clock_at(double step) { return integers({2}, 0).with({7, step}); }

struct Case {
  std::string name;
  std::vector<Input> inputs;
  std::function<Tensor(const Tensors&)> run;
  std::function<Array(const Arrays&)> reference;
  /// The same in PyTorch, of the inputs a, b, c and so on; empty where it has no such thing.
  std::string torch = {};

  /// Given values may sit on ties and kinks, where differences say nothing about the gradient.
  [[nodiscard]] bool is_smooth() const;
};
using Cases = std::vector<Case>;

// A case's function and its reference, as expressions of the inputs x[0], x[1] and so on.
#define RUN(...) [=](const Tensors& x) -> Tensor { return __VA_ARGS__; }
#define REFERENCE(...) [=]([[maybe_unused]] const Arrays& x) -> Array { return __VA_ARGS__; }

/// Adds a file's cases to `all_cases` when the program starts.
struct CaseFamily {
  explicit CaseFamily(void (*add)(Cases&)) noexcept;
  void (*add)(Cases&);
  const CaseFamily* next;
};
const Cases& all_cases();

/// Where and how a case runs.
struct Target {
  std::string name;
  Device device;
  DType dtype = DType::f64;
  /// Float32 operands, with the bfloat16 pass.
  bool mixed = false;

  [[nodiscard]] bool is_coarse() const { return mixed || dtype == DType::bf16; }
  [[nodiscard]] double tolerance() const;
};
const std::vector<Target>& all_targets();

/// Values that the target's type holds exactly.
Arrays draw_inputs(const Case& tested, const Target& target);
Tensors to_tensors(const Case& tested, const Arrays& inputs, const Target& target);

/// The gradient that the harness sends back into a result of this shape.
Array upstream_for(const Shape& shape);

/// The result, and then the gradient for each input that has one.
detail::TracedFunction trace_case(const Case& tested, const Arrays& inputs, const Target& target);
/// Runs that, into memory that starts out as NaN. `plain` turns off fusion and the fast kernels.
Arrays run_case(const Case& tested, const Arrays& inputs, const Target& target, bool plain);

}  // namespace convoy::test
