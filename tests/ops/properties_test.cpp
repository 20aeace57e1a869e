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
    return chain_case("drawn", x, map, activation, draw_pair(1, 3));
  });
}

RUN_ON_EACH_DEVICE(DrawnShapes);

}  // namespace
}  // namespace convoy::test
