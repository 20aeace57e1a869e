#include <set>

#include "nn/network.hpp"
#include "ops/cases/case.hpp"
#include "ops/registry.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

/// Each case that a model can hold is saved as a network of its first input, and loaded again.
TEST(StoredOperators, ComeBackFromAFileWithEveryAttribute) {
  const std::vector<std::string_view> names = detail::stored_op_names();
  std::set<std::string_view> uncovered(names.begin(), names.end());
  const ScratchFolder folder;
  const Target& target = all_targets().front();
  for (const Case& tested : all_cases()) {
    const Arrays inputs = draw_inputs(tested, target);
    Tensors tensors = to_tensors(tested, inputs, target);
    const Tensor first = tensors.front();
    nn::Function module([&](const Tensor& x) {
      tensors.front() = x;
      return tested.run(tensors);
    });
    // A stored batch norm follows its network's mode, so the cases that train stand aside.
    try {
      save(folder / "network", module, first);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex(
                                    "cannot be part of a model|cannot overwrite|told to train"))
          << tested.name;
      continue;
    }
    const std::unique_ptr<nn::Module> loaded = load(folder / "network");
    for (const auto& node : dynamic_cast<const detail::Network&>(*loaded).nodes())
      uncovered.erase(node.op.name());
    EXPECT_EQ(mismatch(Array::of((*loaded)(first)), tested.reference(inputs), target.tolerance()),
              "")
        << tested.name;
  }
  EXPECT_THAT(uncovered, testing::IsEmpty());
}

}  // namespace
}  // namespace convoy::test
