#include "cuda/pointwise/source.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail::cuda {
namespace {

std::string_view stored_name(const TensorType& type) {
  return type.dtype == DType::bf16 ? "BFloat16" : "float";
}

class SourceWriter {
 public:
  SourceWriter(const Pointwise& program, const Types& operands, const Types& written)
      : program_(program), operands_(operands), written_(written) {}

  ProgramSource write(int depth) && {
    for (size_t i = 0; i < program_.instructions.size(); ++i) write_instruction(i);
    for (size_t i = 0; i < program_.results.size(); ++i) write_result(i);
    const bool is_coarse = std::ranges::count(operands_, DType::bf16, &TensorType::dtype) > 0;
    numbers_.push_back(0);
    return {{fmt::format(R"(#include "cuda/pointwise/program.cuh"
using namespace convoy::detail;
using namespace convoy::detail::cuda;
constexpr int width = {}, depth = {};
extern "C" __global__ void __launch_bounds__(program_threads, 2)
    kernel(const __grid_constant__ Arguments<{}, {}> given) {{
const Thread<width, depth> own(given.sizes);
{}#pragma unroll 1
for (int round = own.first_round(); round < given.sizes.pixels; round += own.round_length()) {{
{}#pragma unroll
for (int i = 0; i < depth; ++i) {{
const Pixel pixel = own.pixel(round, i);
{}}}
}}
{}}}
)",
                         pack_width_for(program_.channels), depth,
                         operands_.size() + program_.results.size(), numbers_.size(),
                         prefetches_ + before_, fetches_, for_a_pixel_, after_),
             is_coarse},
            std::move(numbers_)};
  }

 private:
  std::string numbers(std::initializer_list<double> values) {
    numbers_.insert(numbers_.end(), values);
    return fmt::format("given.numbers + {}", numbers_.size() - values.size());
  }

  std::string load(size_t place, const Instruction& step) {
    const auto [samples, pixels, channels] = step.varies;
    const std::string fetch = fmt::format("own.fetch<{}, {}, {}, {}, {}>(given.addresses[{}], ",
                                          stored_name(operands_[step.index]), samples, pixels,
                                          channels, step.stride, step.index);
    if (!pixels) return fmt::format("{}own.any_pixel()).values({})", fetch, step.offset);
    fetches_ += fmt::format(
        "decltype({1}{{}})) x{0}[depth];\n#pragma unroll\n"
        "for (int i = 0; i < depth; ++i) x{0}[i] = {1}own.pixel(round, i));\n",
        place, fetch);
    if (step.varies.is_full()) {
      const std::string prefetch = fmt::format("own.prefetch<{}>(given.addresses[{}], ",
                                               stored_name(operands_[step.index]), step.index);
      prefetches_ += prefetch + "own.first_round());\n";
      fetches_ += prefetch + "round + own.round_length());\n";
    }
    return fmt::format("x{}[i].values({})", place, step.offset);
  }

  std::string expression(size_t place) {
    using enum Instruction::Kind;
    const Instruction& step = program_.instructions[place];
    const auto [first, second] = step.parameters;
    if (step.kind == Instruction::Kind::load) return this->load(place, step);
    if (step.kind == binary) return fmt::format("binary<{}>(v{}, v{})", step.index, step.a, step.b);
    if (step.kind == row_sum)
      return fmt::format("own.row_sum({}, pixel, v{})", numbers({first}), step.a);
    const std::string parameters = numbers({first, second});
    if (step.kind == unary)
      return fmt::format("unary<{}>({}, v{})", step.index, parameters, step.a);
    return fmt::format("derivative<{}>({}, v{}, v{})", step.index, parameters, step.a, step.b);
  }

  void write_instruction(size_t place) {
    std::string& part = program_.instructions[place].varies.pixels ? for_a_pixel_ : before_;
    part += fmt::format("const auto v{} = {};\n", place, expression(place));
  }

  void write_result(size_t place) {
    const Pointwise::Result& result = program_.results[place];
    const std::string address = fmt::format("given.addresses[{}]", operands_.size() + place);
    if (!result.is_sum()) {
      for_a_pixel_ +=
          fmt::format("own.store<{}, {}>({}, pixel, v{});\n", stored_name(written_[place]),
                      result.kept.channels, address, result.value);
      return;
    }
    before_ += fmt::format("Values<width> sums{}{{}};\n", place);
    for_a_pixel_ += fmt::format("own.accumulate(sums{}, pixel, v{});\n", place, result.value);
    after_ += fmt::format("own.finish<{}>({}, {}, sums{});\n", stored_name(written_[place]),
                          address, numbers({result.scale}), place);
  }

  const Pointwise& program_;
  const Types& operands_;
  const Types& written_;
  std::string prefetches_, before_, fetches_, for_a_pixel_, after_;
  std::vector<double> numbers_;
};

}  // namespace

ProgramSource source_of(const Pointwise& program, const Types& operands, const Types& written,
                        int depth) {
  return SourceWriter(program, operands, written).write(depth);
}

}  // namespace convoy::detail::cuda
