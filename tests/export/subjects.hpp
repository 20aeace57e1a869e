// Functions of one tensor, to be recorded as networks and exported.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "convoy/convoy.hpp"

namespace convoy::test {

struct Subject {
  std::string name;
  std::function<Tensor(const Tensor&)> run;
  Shape shape = {2, 6, 9, 10};
};
using Subjects = std::vector<Subject>;

/// What the operators' own cases leave out: each branch of an export rule, with nothing that ties
/// it to one batch or picture size.
Subjects subjects_for_each_rule();
/// Those that draw even in evaluation.
Subjects random_subjects();

}  // namespace convoy::test
