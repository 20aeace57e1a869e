#include "ops/registry.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/channel.hpp"
#include "ops/colour.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/encoding.hpp"
#include "ops/filter.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/local.hpp"
#include "ops/normalization.hpp"
#include "ops/pooling.hpp"
#include "ops/quantization.hpp"
#include "ops/random.hpp"
#include "ops/reduce.hpp"
#include "ops/resample.hpp"
#include "ops/response_norm.hpp"
#include "ops/sized.hpp"
#include "ops/spatial.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

/// The names and attributes of these operators are part of the model format. None holds a batch
/// or picture size, and each has a shape rule that checks everything.
using StoredOps = Join<
    ForEachUnaryFormula<Unary>, OpList<Matmul, BatchedMatmul, BiasAdd, Encode, Dequantize>,
    StoredChannelOps, BinaryOps, SizedOps,
    OpList<Convert, Detach, Reshape, Permute, Slice, Concat, Take, FullLike, Sum, Mean, Max,
           ArgMax>,
    OpList<Conv2d, ConvTranspose2d, LocallyConnected, BatchNorm, GroupNorm, Softmax, ResponseNorm>,
    OpList<MaxPool, AvgPool, AdaptiveMaxPool, PoolIndices, Unpool, Resample, Pad, PixelShuffle,
           PixelUnshuffle, Blur, Median>,
    OpList<ColourMap<RgbToLab>, ColourMap<LabToRgb>, Dropout, RandomCrop, NoiseChannels>>;

struct Maker {
  std::string_view name;
  Op (*make)(const Attributes&);
};

template <class Definition>
Op make(const Attributes& attributes) {
  return read_attributes<Definition>(attributes);
}

template <class... Definitions>
constexpr std::array<Maker, sizeof...(Definitions)> makers_of(OpList<Definitions...>) {
  return {Maker{Definitions::name, make<Definitions>}...};
}

constexpr std::array makers = makers_of(StoredOps{});

}  // namespace

Op make_stored_op(std::string_view name, const Attributes& attributes) {
  const auto* maker = std::ranges::find(makers, name, &Maker::name);
  if (maker == makers.end()) fail("the operator '{}' is unknown to this version of Convoy", name);
  return maker->make(attributes);
}

std::vector<std::string_view> stored_op_names() {
  std::vector<std::string_view> names(makers.size());
  std::ranges::transform(makers, names.begin(), &Maker::name);
  return names;
}

}  // namespace convoy::detail
