#include "cuda/pointwise/source.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

namespace convoy::detail::cuda {
namespace {

std::string_view stored_name(const TensorType& type) {
  if (type.dtype == DType::u8) return "Signs";
  return type.dtype == DType::bf16 ? "BFloat16" : "float";
}

class SourceWriter {
 public:
  SourceWriter(const Pointwise& program, const Types& operands, const Types& written,
               bool is_epilogue)
      : program_(program), operands_(operands), written_(written), is_epilogue_(is_epilogue) {}

  ProgramSource write(std::string_view pass) && {
    for (size_t i = 0; i < program_.instructions.size(); ++i) write_instruction(i);
    for (size_t i = 0; i < program_.results.size(); ++i) write_result(i);
    if (written_.size() > program_.results.size()) write_moments();
    const bool is_coarse = std::ranges::count(operands_, DType::bf16, &TensorType::dtype) > 0;
    numbers_.push_back(0);
    return {{fmt::format(R"(#include "cuda/pointwise/program.cuh"
using namespace convoy::detail;
using namespace convoy::detail::cuda;
{}
extern "C" __global__ void __launch_bounds__(Pass::threads, Pass::resident)
    kernel(const __grid_constant__ Arguments<Pass::Work, {}, {}> given) {{
Pass own(given.work, given.addresses);
const auto prefetch = [&](Pixel pixel) {{
{}}};
own.begin(prefetch);
{}own.for_rounds(prefetch, [&](const auto& pixel_at, const auto& core_at) {{
{}#pragma unroll
for (int i = 0; i < Pass::depth; ++i) {{
const Pixel pixel = pixel_at(i);
{}}}
}});
{}}}
)",
                         pass, operands_.size() + written_.size(), numbers_.size(), prefetches_,
                         before_, fetches_, for_a_pixel_, after_),
             is_coarse},
            std::move(numbers_)};
  }

 private:
  std::string numbers(std::initializer_list<double> values) {
    numbers_.insert(numbers_.end(), values);
    return fmt::format("given.numbers + {}", numbers_.size() - values.size());
  }

  /// The address of an operand or, after those, of a result; and its pitch.
  std::string tensor(size_t position, const TensorType& type) {
    if (type.is_native()) return fmt::format("given.addresses[{}], own.channels()", position);
    // The bits of an integer travel among the numbers.
    return fmt::format("given.addresses[{}], bits_as<int64_t>(*({}))", position,
                       numbers({bits_as<double>(type.pitch())}));
  }

  std::string load(size_t place, const Instruction& step) {
    // A pass computes its core when it is asked for it, so it is asked once.
    if (is_epilogue_ && step.index == 0) return std::exchange(core_, fmt::format("v{}", place));
    const auto [samples, pixels, channels] = step.varies;
    const TensorType& type = operands_[step.index];
    const std::string operand = tensor(step.index, type);
    const std::string fetch = fmt::format("own.fetch<{}, {}, {}, {}, {}>({}, ", stored_name(type),
                                          samples, pixels, channels, step.stride, operand);
    if (!pixels) return fmt::format("{}own.any_pixel()).values({})", fetch, step.offset);
    fetches_ += fmt::format(
        "decltype({1}{{}})) x{0}[Pass::depth];\n#pragma unroll\n"
        "for (int i = 0; i < Pass::depth; ++i) x{0}[i] = {1}pixel_at(i));\n",
        place, fetch);
    if (step.varies.is_full())
      prefetches_ += fmt::format("own.prefetch<{}>({}, pixel);\n", stored_name(type), operand);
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

  /// The sum of such a value is that of what is stored, and so agrees with other sums of that.
  [[nodiscard]] bool is_stored_narrow(int value) const {
    return std::ranges::any_of(program_.results, [&](const Pointwise::Result& result) {
      return result.value == value && !result.is_sum() && result.type.dtype == DType::bf16;
    });
  }

  void write_result(size_t place) {
    const Pointwise::Result& result = program_.results[place];
    const size_t position = operands_.size() + place;
    if (!result.is_sum()) {
      for_a_pixel_ +=
          fmt::format("own.store<{}, {}>({}, pixel, v{});\n", stored_name(written_[place]),
                      result.kept.channels, tensor(position, written_[place]), result.value);
      return;
    }
    before_ += fmt::format("Values<Pass::width> sums{}{{}};\n", place);
    for_a_pixel_ +=
        fmt::format("own.accumulate(sums{}, pixel, v{}{});\n", place, result.value,
                    result.has_narrow_terms && is_stored_narrow(result.value) ? ".rounded()" : "");
    after_ += fmt::format("own.finish<{}>(given.addresses[{}], {}, sums{});\n",
                          stored_name(written_[place]), position, numbers({result.scale}), place);
  }

  void write_moments() {
    before_ += "RunningMoments<Pass::width> moments;\n";
    for_a_pixel_ += fmt::format("moments.add(pixel, v{});\n", program_.results[0].value);
    after_ += fmt::format("own.finish(given.addresses[{}], {}, moments);\n",
                          operands_.size() + written_.size() - 1,
                          numbers({static_cast<double>(written_.back().dim(0))}));
  }

  const Pointwise& program_;
  const Types& operands_;
  const Types& written_;
  bool is_epilogue_;
  std::string core_ = "core_at(i)";
  std::string prefetches_, before_, fetches_, for_a_pixel_, after_;
  std::vector<double> numbers_;
};

}  // namespace

ProgramSource source_of(const Pointwise& program, const Types& operands, const Types& written,
                        std::string_view pass, bool is_epilogue) {
  return SourceWriter(program, operands, written, is_epilogue).write(pass);
}

}  // namespace convoy::detail::cuda
