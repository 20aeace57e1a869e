#include "ops/pipeline.hpp"

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

template <class... Formulas>
std::string_view formula_name(int place, OpList<Formulas...>) {
  return std::array{Formulas::name...}.at(place);
}

std::string summary_of(const Pipeline::Stage& stage) {
  using enum Pipeline::Stage::Kind;
  std::string text = fmt::format("{}x{}", stage.size[0], stage.size[1]);
  if (stage.kind == map) text = "map";
  if (stage.kind == depthwise) text = "depthwise " + text;
  if (stage.kind == max_pool) text = "max_pool " + text;
  if (stage.groups > 1) text = "grouped " + text;
  if (stage.levels) text = "int8 " + text;
  for (const Pipeline::Step& step : stage.steps) {
    if (step.kind == Pipeline::Step::Kind::unary) {
      text += fmt::format("+{}", formula_name(step.formula.index, UnaryFormulas{}));
    } else if (step.varies.samples) {
      text += step.kind == Pipeline::Step::Kind::add ? "+add" : "+mul";
    }
  }
  return text;
}

}  // namespace

std::optional<FakeQuantize> Pipeline::Step::rounding() const {
  if (!applies<FakeQuantize>()) return std::nullopt;
  const auto levels = bits_as<FakeQuantize>(formula.parameters);
  return suits_bytes(levels) ? std::optional(levels) : std::nullopt;
}

int64_t Pipeline::depth_of(size_t stage) const {
  const auto [rows, columns] = stages[stage].size;
  if (stages[stage].kind != Stage::Kind::dense) return rows * columns;
  return rows * columns * input_of(stage).channels / stages[stage].groups;
}

double Pipeline::multiplications() const {
  int64_t count = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].weights > 0)
      count += stages[i].result.pixels() * stages[i].result.channels * depth_of(i);
  }
  return static_cast<double>(samples * count);
}

std::string Pipeline::summary() const {
  std::vector<std::string> parts(stages.size());
  std::ranges::transform(stages, parts.begin(), summary_of);
  if (gives_means()) parts.emplace_back("mean");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace convoy::detail
