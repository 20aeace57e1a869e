// A few layers of a network that predicts, which the CPU takes a band of a picture at a time, so
// that the values between them stay in its caches. Fusion makes this operator.
#pragma once

#include <map>
#include <optional>

#include "ops/pointwise.hpp"
#include "ops/quantization.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// Its first operand is its input. An operand or a result of u8 holds levels, and any other floats.
struct CONVOY_EXPORT Pipeline {
  static constexpr std::string_view name = "pipeline";

  /// The sizes of one sample. A matrix is one sample, with a line of one pixel for each row.
  struct Picture {
    int64_t lines = 1, width = 1, channels = 1;

    [[nodiscard]] int64_t pixels() const { return lines * width; }
    friend bool operator==(const Picture&, const Picture&) = default;
  };

  /// Elementwise work on a stage's result.
  struct Step {
    enum class Kind : uint8_t { unary, add, multiply };
    Kind kind = Kind::unary;
    /// Of a unary one.
    Instruction formula = {};
    /// Of the others. It varies by channel, by sample and channel, or fully.
    int operand = 0;
    Variation varies = {};

    template <class Formula>
    [[nodiscard]] bool applies() const {
      return kind == Kind::unary && formula.index == place_of<Formula>(UnaryFormulas{});
    }
    /// Those that it rounds to, if it does.
    [[nodiscard]] std::optional<FakeQuantize> rounding() const;
  };

  struct Stage {
    /// A map has only its steps. A dense stage is any convolution but a depthwise one.
    enum class Kind : uint8_t { map, dense, depthwise, max_pool };
    Kind kind = Kind::map;
    Picture result;
    Size2 size{1, 1};
    Window window = {};
    /// The operand that holds its packed weights.
    int weights = 0;
    /// For a stage that computes in integers: the levels of its input. Its weights' scales are the
    /// operand after them.
    std::optional<FakeQuantize> levels = {};
    std::vector<Step> steps = {};
    /// Of a dense stage.
    int64_t groups = 1;

    /// Whether each pixel of its result comes from the same pixel of its input alone.
    [[nodiscard]] bool is_pointwise() const {
      return size == Size2{1, 1} && window.stride == Size2{1, 1} && window.padding == Size2{0, 0};
    }
  };

  int64_t samples = 1;
  Picture input;
  std::vector<Stage> stages;
  /// By operand, for those of u8 that hold activations.
  std::map<int, FakeQuantize> operand_levels = {};
  /// The last stage's result, which is on the levels of its last step if it is of u8. A second one
  /// is the mean of each channel of each sample.
  Types results = {};

  void attributes(auto& visit) {
    std::string work = summary();
    visit("work", work);
  }
  [[nodiscard]] Types infer(TypeSpan) const { return results; }

  [[nodiscard]] const Picture& input_of(size_t stage) const {
    return stage == 0 ? input : stages[stage - 1].result;
  }
  [[nodiscard]] bool gives_means() const { return results.size() > 1; }
  /// Whether some channels of a stage's result need other channels of its input than the same.
  [[nodiscard]] bool mixes_channels(size_t stage) const {
    const Stage& own = stages[stage];
    return own.kind == Stage::Kind::dense &&
           (own.groups == 1 || own.result.channels != input_of(stage).channels);
  }
  /// The products that are summed for one element of a stage's result.
  [[nodiscard]] int64_t depth_of(size_t stage) const;
  [[nodiscard]] double multiplications() const;
  /// "int8 1x1+silu, depthwise 3x3+silu, mean"
  [[nodiscard]] std::string summary() const;
};

}  // namespace convoy::detail
