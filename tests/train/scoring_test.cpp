// Each model here is the identity, so that its scores can be worked out on paper.
#include "data/targets/class_matching.hpp"
#include "support/testing.hpp"
#include "train/evaluate.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using detail::Model;
using testing::ElementsAre;
using testing::HasSubstr;

Model model_of(std::string_view name, int64_t channels, const TensorFunction& forward,
               Device device) {
  const Scaling none{std::vector(channels, 0.0), std::vector(channels, 1.0)};
  const ModelTask* task = task_called(name);
  Model model{.task = task,
              .preprocessing = {channels,
                                {1, 1},
                                task->is_dense() ? std::nullopt : std::optional(detail::Fit::pad),
                                none},
              .output_scaling = none};
  nn::Function module(forward);
  model.network = std::make_shared<Network>(Network::record(module, model.input_type(2), device));
  return model;
}

PictureSet array_of(const Shape& shape, const std::vector<float>& levels) {
  return {"array", Tensor::from_values(shape, levels)};
}

using Scoring = OnEachDevice;

TEST_P(Scoring, CountsByClassAndLeavesOutUnknownOnes) {
  Model model = model_of("classify", 3, flatten, device());
  model.names = {"a", "b", "absent"};
  const float sure = std::log(2.0F);
  const Samples samples{.pictures = array_of({6, 3, 1, 1}, {sure, 0, 0, sure, 0, 0, sure, 0, 0, 0,
                                                            sure, 0, 0, sure, 0, 0, 0, 9}),
                        .labels = Labels::from_texts({"a", "a", "b", "a", "b", "new"})};
  Examples examples;
  const Evaluation result = evaluate(model, device(), {samples}, "val", &examples);
  const Confusion& confusion = *result.confusion;
  EXPECT_EQ(result.samples, 5);
  EXPECT_EQ(result.unknown, 1);
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("new (1 sample)")));
  EXPECT_DOUBLE_EQ(confusion.accuracy(), 0.6);
  EXPECT_DOUBLE_EQ(confusion.balanced_accuracy(), (2.0 / 3 + 0.5) / 2);
  EXPECT_DOUBLE_EQ(confusion.baseline_accuracy(), 0.6);
  EXPECT_DOUBLE_EQ(confusion.precision(0), 2.0 / 3);
  EXPECT_DOUBLE_EQ(confusion.recall(2), 0);
  EXPECT_NEAR(result.loss, (3 * std::log(2) + 2 * std::log(4)) / 5, 1e-6);
  ASSERT_EQ(examples.mistakes.size(), 2);
  EXPECT_EQ(examples.mistakes[0].input, "array[2]");
  EXPECT_EQ(examples.mistakes[0].guess, "a (50%)");
}

TEST_P(Scoring, GivesARegressionsErrorsInTheUnitsOfItsData) {
  Model model = model_of("regress", 1, flatten, device());
  model.names = {"price"};
  model.output_scaling = {{100}, {10}};
  const Samples samples{.pictures = array_of({2, 1, 1, 1}, {1, -1}),
                        .numbers = {{"price"}, {107, 94}}};
  const Evaluation scores = evaluate(model, device(), {samples}, "val");
  EXPECT_DOUBLE_EQ(scores.metric.value, std::sqrt((9 + 16) / 2.0));
  EXPECT_DOUBLE_EQ(scores.others.at(0).value, 3.5);
  EXPECT_DOUBLE_EQ(scores.baseline.value, std::sqrt((49 + 36) / 2.0));
}

TEST_P(Scoring, AveragesThePsnrOfClampedPictures) {
  const Model model = model_of("translate", 1, [](const Tensor& x) { return x * 2; }, device());
  const Samples samples{.pictures = array_of({2, 1, 1, 2}, {0.9, 0.9, 0.1, 0.1}),
                        .paired = array_of({2, 1, 1, 2}, {0.99, 0.99, 0.3, 0.3})};
  const Evaluation scores = evaluate(model, device(), {samples}, "val");
  EXPECT_NEAR(scores.metric.value, (40 + 20) / 2.0, 1e-3);
  EXPECT_NEAR(scores.baseline.value, -10 * std::log10(0.09 * 0.2), 1e-3);
}

TEST_P(Scoring, PoolsThePixelsOfAllMasks) {
  Model model = model_of("segment", 1, [](const Tensor& x) { return concat({-x, x}); }, device());
  model.masks = {.values = {0, 255}, .ignored = {9}};
  model.names = model.masks.class_names();
  const Samples samples{.pictures = array_of({2, 1, 1, 4}, {1, 1, 1, -1, -1, -1, 1, 1}),
                        .paired = {"masks", Tensor::from_values<uint8_t>(
                                                {2, 1, 1, 4}, {255, 255, 0, 0, 0, 0, 9, 7})}};
  const Evaluation result = evaluate(model, device(), {samples}, "val");
  EXPECT_DOUBLE_EQ(result.metric.value, (3.0 / 4 + 2.0 / 3) / 2);
  EXPECT_THAT(result.warnings,
              ElementsAre(testing::AllOf(HasSubstr("1 mask pixel"), HasSubstr("masks[1]"))));
}

RUN_ON_EACH_DEVICE(Scoring);

TEST(MatchClasses, GoesByNameAndOnlyThenByPlace) {
  const auto match = [](const std::vector<std::string>& labels,
                        const std::vector<std::string>& classes) {
    return match_classes(labels, classes);
  };
  EXPECT_THAT(match({"bird", "dog"}, {"dog", "cat"}), ElementsAre(-1, 0));
  EXPECT_THAT(match({"0", "1", "2"}, {"dog", "cat"}), ElementsAre(0, 1, -1));
  EXPECT_THAT(match({"0"}, {"1", "2"}), ElementsAre(-1));
  EXPECT_THAT(match({"0", "1"}, {"1", "other"}), ElementsAre(-1, 0));
}

}  // namespace
}  // namespace convoy::test
