// Resize, and Upsample before it. Each is a pass over the rows and one over the columns.
#include <cmath>

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rules.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {
namespace {

template <class Enum>
Enum named_choice(const Step& step, std::string_view key, Enum fallback) {
  const std::string name = step.text(key, std::string(name_of(fallback)));
  const std::vector<std::string_view> names = names_of(fallback);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("{}='{}' is not supported", key, name);
  return static_cast<Enum>(found - names.begin());
}

template <class T>
std::optional<T> unless_usual(T value, T usual) {
  return value == usual ? std::nullopt : std::optional(value);
}

/// Everything but the axis and its size.
Resampling resampling_of(const Step& step) {
  Resampling op;
  const std::string mode = step.text("mode", "nearest");
  if (mode == "linear" || mode == "bilinear") {
    op.filter = Filter::bilinear;
  } else if (mode == "cubic") {
    op.filter = Filter::bicubic;
  } else if (mode != "nearest") {
    fail("mode='{}' is not supported", mode);
  }
  const bool is_early = step.opset < 11;
  const Alignment alignment =
      named_choice(step, "coordinate_transformation_mode",
                   is_early ? Alignment::asymmetric : Alignment::half_pixel);
  op.alignment = unless_usual(alignment, op.usual_alignment());
  if (op.filter == Filter::nearest) {
    const Rounding rounding = named_choice(
        step, "nearest_mode", is_early ? Rounding::floor : Rounding::round_prefer_floor);
    op.rounding = unless_usual(rounding, Rounding::floor);
    return op;
  }
  op.antialias = step.flag("antialias");
  op.exclude_outside = unless_usual(step.flag("exclude_outside"), op.antialias);
  if (op.filter == Filter::bicubic)
    op.cubic = unless_usual(step.number("cubic_coeff_a", -0.75), op.usual_cubic());
  return op;
}

/// What is asked of the axes, each by its factor or else by its size.
struct ResizeRequest {
  Axes axes;
  Sizes factors;
  Sizes sizes;
};

ResizeRequest request_of(const Step& step) {
  ResizeRequest request{step.integers("axes", {0, 1, 2, 3}), {}, {}};
  const size_t scales = step.opset < 11 ? 1 : 2;
  if (const auto* listed = step.attribute<std::vector<float>>("scales"))
    request.factors.assign(listed->begin(), listed->end());
  if (step.has(scales)) request.factors = step.sizes(scales);
  if (step.has(3)) request.sizes = step.sizes(3);
  if (request.factors.size() + request.sizes.size() != request.axes.size() ||
      (!request.factors.empty() && !request.sizes.empty()) || request.axes.size() > 4) {
    fail("it needs either a scale or a size for each of its {} axes", request.axes.size());
  }
  const std::string policy = step.text("keep_aspect_ratio_policy", "stretch");
  if (policy != "stretch" && !request.sizes.empty())
    fail("keep_aspect_ratio_policy='{}' is not supported", policy);
  return request;
}

Tensor resized_to(const Tensor& x, Resampling op, const Size& size) {
  if (!size.is_fixed()) return apply_sized(ResizeTo{{}, op}, {x}, {size});
  op.size = size.whole_example();
  return apply_op(Resample{op}, x);
}

/// The simplest fraction that rounds to this scale. As a decimal, 12/7 would make 11 pixels of 7.
double as_meant(float scale) {
  constexpr int largest_denominator = 1 << 12;
  for (int denominator = 1; denominator <= largest_denominator; ++denominator) {
    const double fraction = std::round(double{scale} * denominator) / denominator;
    if (static_cast<float>(fraction) == scale) return fraction;
  }
  return as_written(scale);
}

Tensor resized_by(const Tensor& x, Resampling op, const Size& factor) {
  const Size extent = Size::of(x, 2 + op.axis);
  if (!factor.is_fixed()) return resized_to(x, op, floored(rounded_to_f32(extent * factor)));
  op.factor = as_meant(static_cast<float>(factor.example()));
  const double length = op.factor * extent.example();
  if (op.alignment == Alignment::align_corners && op.factor < 1 && length != std::floor(length))
    fail("runtimes disagree on align_corners when a scale shrinks {} pixels to {:g}",
         extent.example(), length);
  const bool moves_pixels = op.alignment == Alignment::tf_crop_and_resize ||
                            op.alignment == Alignment::tf_half_pixel_for_nn;
  return op.factor == 1 && !moves_pixels ? x : apply_op(Resample{op}, x);
}

Tensor resize_pictures(const Step& step, const Tensor& x) {
  const auto [axes, factors, sizes] = request_of(step);
  Resampling op = resampling_of(step);
  const bool crops = op.alignment == Alignment::tf_crop_and_resize;
  const std::vector<double> region = crops ? step.constants(1) : std::vector<double>();
  if (crops && region.size() != 2 * axes.size()) fail("its roi needs two numbers for each axis");
  Tensor y = x;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axis_within(axes[i], 4);
    if (crops) {
      op.crop_begin = region[i];
      op.crop_end = region[axes.size() + i];
    }
    if (axis >= 2) {
      if (!crops && !sizes.empty() && sizes[i].is_size_of(x, axis)) continue;
      op.axis = static_cast<int64_t>(axis) - 2;
      y = sizes.empty() ? resized_by(y, op, factors[i]) : resized_to(y, op, sizes[i]);
      continue;
    }
    const bool keeps_size =
        sizes.empty() ? factors[i].example() == 1 : sizes[i].whole_example() == x.dim(axis);
    if (!keeps_size || op.crop_begin.value_or(0) != 0 || op.crop_end.value_or(1) != 1)
      fail("only the rows and the columns of {} can be resized", type_of(x));
  }
  return y;
}

Values translate_resize(const Step& step) {
  const Tensor x = step.pictures();
  const Tensor y = resize_pictures(step, x);
  const double outside = step.number("extrapolation_value", 0);
  if (outside == 0 || resampling_of(step).alignment != Alignment::tf_crop_and_resize) return {y};
  const Tensor inside = resize_pictures(step, full_like(x, 1));
  return {chosen(is_equal(inside, full_like(y, 0)), full_like(y, outside), y)};
}

}  // namespace

void add_resize_rules(Rules& rules) {
  rules["Resize"] = {
      translate_resize,
      {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
       "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}};
  rules["Upsample"] = {translate_resize, {"mode", "scales"}};
}

}  // namespace convoy::detail::onnx::importing
