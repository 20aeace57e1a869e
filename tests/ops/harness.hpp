// The checks that every case goes through. Each returns what went wrong, or nothing.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>

#include "base/errors.hpp"
#include "ops/cases/case.hpp"

namespace convoy::test {

/// Values against the reference, and gradients against those of plain float64 on the CPU, in each
/// way that the case can run: at once, fused, and unfused.
inline std::string check_on_target(const Case& tested, const Target& target) {
  const Arrays inputs = draw_inputs(tested, target);
  Arrays expected = run_case(tested, inputs, all_targets().front(), true);
  expected.front() = tested.reference(inputs);
  const Arrays unfused = run_case(tested, inputs, target, true);
  const Arrays fused = run_case(tested, inputs, target, false);
  const Arrays at_once{Array::of(tested.run(to_tensors(tested, inputs, target)))};

  std::string report;
  const auto compare = [&](std::string_view way, const Arrays& actual, const Arrays& wanted) {
    for (size_t i = 0; i < actual.size(); ++i) {
      const std::string found = mismatch(actual[i], wanted[i], target.tolerance());
      if (found.empty()) continue;
      report += fmt::format("{}, {}: {}\n", way, i == 0 ? "result" : fmt::format("gradient {}", i),
                            found);
    }
  };
  compare("at once", at_once, expected);
  compare("unfused", unfused, expected);
  compare("fused", fused, expected);
  compare("fused against unfused", fused, unfused);
  return report;
}

/// The float64 gradients against central differences of the reference.
inline std::string check_differences(const Case& tested) {
  constexpr double step = 1e-6;
  constexpr int64_t most_elements = 12;
  const Target& target = all_targets().front();
  Arrays inputs = draw_inputs(tested, target);
  const Arrays results = run_case(tested, inputs, target, true);
  const Array upstream = upstream_for(results.front().shape);
  const auto derivative_at = [&](double& element) {
    const double centre = element;
    element = centre + step;
    const Array above = tested.reference(inputs);
    element = centre - step;
    const Array below = tested.reference(inputs);
    element = centre;
    double change = 0;
    for (size_t i = 0; i < above.values.size(); ++i)
      change += (above.values[i] - below.values[i]) * upstream.values[i];
    return change / (2 * step);
  };

  std::string report;
  auto gradient = results.begin() + 1;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!tested.inputs[i].has_gradient) continue;
    Array expected = *gradient;
    const int64_t count = std::min(expected.size(), most_elements);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t index = count == 1 ? 0 : k * (expected.size() - 1) / (count - 1);
      expected.values[index] = derivative_at(inputs[i].values[index]);
    }
    const std::string found = mismatch(*gradient++, expected, 1e-6);
    if (!found.empty()) report += fmt::format("input {}: {}\n", i, found);
  }
  return report;
}

}  // namespace convoy::test
