#pragma once

#include "binding.hpp"

namespace convoy::python {

/// How Python passes an operator's parameter.
template <class Parameter>
struct Passed {
  using Type = Parameter;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it outlasts the operator's call
  static Parameter convert(Parameter argument) { return argument; }
};
template <>
struct Passed<const Tensor&> {
  using Type = const Array&;
  static const Tensor& convert(const Array& argument) { return argument; }
};
template <>
struct Passed<Pair> {
  using Type = const OneOrTwo&;
  static Pair convert(const OneOrTwo& argument) { return pair_of(argument); }
};

/// Adds functions to `convoy.ops`. They release the GIL.
class Operators {
 public:
  explicit Operators(nb::module_& module) : module_(&module) {}

  /// A function of the library as it is, but for the types of `Passed`.
  template <class Result, class... Parameters, class... Extra>
  void operator()(const char* name, Result (*function)(Parameters...),
                  const Extra&... extra) const {
    const auto call = [function](typename Passed<Parameters>::Type... arguments) {
      return function(Passed<Parameters>::convert(arguments)...);
    };
    module_->def(name, call, extra..., unlocked);
  }

  /// A lambda that gathers keywords into options.
  template <class Lambda, class... Extra>
    requires std::is_class_v<Lambda>
  void operator()(const char* name, const Lambda& lambda, const Extra&... extra) const {
    module_->def(name, lambda, extra..., unlocked);
  }

  using Unary = std::pair<const char*, Tensor (*)(const Tensor&)>;
  void unary(std::initializer_list<Unary> functions) const {
    for (const auto& [name, function] : functions) (*this)(name, function, "x"_a);
  }

 private:
  nb::module_* module_;
};

}  // namespace convoy::python
