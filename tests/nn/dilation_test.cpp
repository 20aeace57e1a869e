// A dilated backbone computes what the strided one does, and also the places in between.
#include "graph/generator.hpp"
#include "support/testing.hpp"
#include "zoo/backbone.hpp"

namespace convoy::test {
namespace {

using namespace detail;

TEST(DilatedBackbones, HoldTheFeaturesOfTheStridedOnes) {
  for (const char* name : {"resnet18", "resnet26", "convnext_atto", "mobilenetv4_conv_small"}) {
    SCOPED_TRACE(name);
    const auto features_at = [&](int64_t output_stride) {
      const SeedScope seeded(3);
      Backbone backbone = architecture_called(name)->make(1, output_stride);
      backbone.replace_classifier([](const Tensors& features) { return features.back(); });
      backbone.set_training(false);
      return backbone(randn({1, 3, 64, 96}));
    };
    const Tensor dilated = features_at(8);
    EXPECT_EQ(dilated.dim(2), 8);
    EXPECT_CLOSE(slice(slice(dilated, 2, 0, to_end, 4), 3, 0, to_end, 4), features_at(32), 1e-4);
  }
}

}  // namespace
}  // namespace convoy::test
