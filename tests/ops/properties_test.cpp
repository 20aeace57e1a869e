// The harness again, on shapes that RapidCheck draws from a fixed seed.
#include <rapidcheck.h>

#include "ops/cases/layers.hpp"
#include "ops/harness.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

int64_t draw(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

Pair draw_pair(int64_t least, int64_t most) { return {draw(least, most), draw(least, most)}; }

class DrawnShapes : public OnEachDevice {
 protected:
  static void check(const std::function<Case()>& draw_case) {
    const auto property = [&] {
      const Case drawn = draw_case();
      const Target target{"drawn", device(), DType::f32};
      RC_ASSERT(check_on_target(drawn, target) == "");
      if (device() == Device::cpu()) RC_ASSERT(check_differences(drawn) == "");
    };
    rc::detail::TestParams parameters;
    parameters.seed = 1;
    parameters.maxSuccess = 40;
    const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
  }
};

TEST_P(DrawnShapes, Convolution) {
  check([] {
    const Pair kernel = draw_pair(1, 4);
    const ConvOptions options{draw_pair(1, 3), draw_pair(0, 2), draw_pair(1, 2), draw(1, 3)};
    const auto side = [&](size_t axis) {
      return options.dilation[axis] * (kernel[axis] - 1) + draw(1, 6);
    };
    const Shape x{draw(1, 3), options.groups * draw(1, 9), side(0), side(1)};
    return conv_case("drawn", x, options.groups * draw(1, 9), kernel, options);
  });
}

TEST_P(DrawnShapes, MaxPooling) {
  check([] {
    const Pair window = draw_pair(1, 4);
    const PoolOptions options{
        draw_pair(1, 3), {draw(0, window[0] / 2), draw(0, window[1] / 2)}, draw(0, 1) == 1};
    return max_pool_case(
        "drawn", data({draw(1, 3), draw(1, 9), window[0] + draw(0, 6), window[1] + draw(0, 6)}),
        window, options);
  });
}

TEST_P(DrawnShapes, Chain) {
  check([] {
    const Shape x{draw(1, 4), draw(1, 70), draw(3, 8), draw(3, 8)};
    const auto map = static_cast<MapKind>(draw(0, 3));
    const auto activation = static_cast<ActivationKind>(draw(0, 2));
    const Pair window = draw_pair(1, 3);
    const PoolOptions overlapping{draw_pair(1, 3),
                                  {draw(0, window[0] / 2), draw(0, window[1] / 2)}};
    return chain_case("drawn", x, map, activation, window,
                      draw(0, 1) == 0 ? PoolOptions{} : overlapping);
  });
}

Shape draw_pictures(int64_t least_side = 1) {
  return {draw(1, 3), draw(1, 8), draw(least_side, 9), draw(least_side, 9)};
}

TEST_P(DrawnShapes, AveragePooling) {
  check([] {
    const Pair window = draw_pair(1, 4);
    const PoolOptions options{draw_pair(1, 3),
                              {draw(0, window[0] / 2), draw(0, window[1] / 2)},
                              draw(0, 1) == 1,
                              draw(0, 1) == 1};
    return avg_pool_case("drawn", draw_pictures(4), window, options);
  });
}

TEST_P(DrawnShapes, Padding) {
  check([] {
    const Shape x = draw_pictures(3);
    const Padding padding{draw(-1, 12), draw(-1, 12), draw(-1, 12), draw(-1, 12)};
    return pad_case("drawn", x, padding, static_cast<Border>(draw(0, 3)));
  });
}

TEST_P(DrawnShapes, Resizing) {
  check([] {
    const Shape x = draw_pictures();
    const ResizeOptions options{static_cast<Interpolation>(draw(0, 2)), draw(0, 1) == 1};
    return resize_case("drawn", x, draw_pair(1, 20), options);
  });
}

TEST_P(DrawnShapes, ResponseNorm) {
  check([] {
    const ResponseNormOptions options{2 * draw(0, 4) + 1, 0.3, 0.75, 2, draw(1, 3)};
    return response_norm_case(
        "drawn", {draw(1, 3), options.partitions * draw(1, 7), draw(1, 3), draw(1, 3)}, options);
  });
}

RUN_ON_EACH_DEVICE(DrawnShapes);

}  // namespace
}  // namespace convoy::test
