#include "ops/pointwise.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "ops/chain.hpp"
#include "ops/signs.hpp"

namespace convoy::detail {
namespace {

template <class... Definitions>
std::string_view name_at(int place, OpList<Definitions...>) {
  return std::array{Definitions::name...}.at(place);
}

std::string letters_of(Variation axes) {
  return fmt::format("{}{}{}", axes.samples ? "n" : "", axes.pixels ? "p" : "",
                     axes.channels ? "c" : "");
}

std::string formula_name(const Instruction& step) {
  using enum Instruction::Kind;
  if (step.kind == row_sum) return "row_sum";
  if (step.kind == binary) return std::string(name_at(step.index, BinaryOps{}));
  return fmt::format("{}{}", name_at(step.index, UnaryFormulas{}),
                     step.kind == derivative ? "_grad" : "");
}

std::string text_of(const Instruction& step) {
  if (step.kind == Instruction::Kind::load) {
    return fmt::format("x{}[{}{}]", step.index, letters_of(step.varies),
                       step.stride == 1 ? "" : fmt::format("*{}+{}", step.stride, step.offset));
  }
  const bool has_parameters = step.parameters != std::array<double, 2>{};
  return fmt::format("{}{}(v{}{})", formula_name(step),
                     has_parameters ? fmt::format("<{}>", fmt::join(step.parameters, ",")) : "",
                     step.a, step.b < 0 ? "" : fmt::format(",v{}", step.b));
}

}  // namespace

Types Pointwise::infer(TypeSpan) const {
  Types types;
  for (const Result& result : results) types.push_back(result.type);
  return types;
}

bool Pointwise::sums_rows() const {
  return std::ranges::count(instructions, Instruction::Kind::row_sum, &Instruction::kind) > 0;
}

bool Pointwise::has_signs() const {
  return std::ranges::any_of(instructions, &Instruction::has_signs) ||
         std::ranges::any_of(results,
                             [](const Result& one) { return one.type.dtype == DType::u8; });
}

std::optional<Pointwise> Pointwise::with_channels(int64_t count) const {
  if (count == channels) return *this;
  const auto is_uncut = [](Variation axes) { return axes.is_full() || axes == Variation{}; };
  const int64_t size = samples * pixels * channels;
  if (!std::ranges::all_of(instructions, is_uncut, &Instruction::varies) || sums_rows() ||
      !std::ranges::all_of(results, is_uncut, &Result::kept) || size % count != 0 ||
      size / count > most_fused_pixels || (has_signs() && count % signs_in_byte != 0))
    return std::nullopt;
  return Pointwise{1, size / count, count, instructions, results};
}

bool Pointwise::streams(size_t operand) const {
  return std::ranges::all_of(instructions, [&](const Instruction& step) {
    return step.kind != Instruction::Kind::load || std::cmp_not_equal(step.index, operand) ||
           (step.varies.is_full() && step.stride == 1);
  });
}

std::vector<size_t> Pointwise::reusable() const {
  std::vector<size_t> operands;
  for (const Instruction& step : instructions) {
    if (step.kind == Instruction::Kind::load && step.varies.is_full() && step.stride == 1 &&
        results.front().kept.is_full())
      operands.push_back(step.index);
  }
  return operands;
}

std::string Pointwise::listing() const {
  std::string text = fmt::format("{}x{}x{}:", samples, pixels, channels);
  for (size_t i = 0; i < instructions.size(); ++i)
    text += fmt::format(" v{}={}", i, text_of(instructions[i]));
  for (const Result& result : results) {
    text += fmt::format(" -> v{}[{}]{}", result.value, letters_of(result.kept),
                        result.scale == 1 ? "" : fmt::format("*{}", result.scale));
  }
  return text;
}

std::string Pointwise::summary() const {
  std::vector<std::string> names;
  for (const Instruction& step : instructions) {
    if (step.kind != Instruction::Kind::load && std::ranges::count(names, formula_name(step)) == 0)
      names.push_back(formula_name(step));
  }
  if (std::ranges::any_of(results, &Result::is_sum)) names.emplace_back("sum");
  return names.empty() ? "convert" : fmt::to_string(fmt::join(names, "+"));
}

}  // namespace convoy::detail
