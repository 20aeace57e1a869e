#include "ops/channel.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/operands.hpp"
#include "ops/reduce.hpp"

namespace convoy {
namespace detail {

TensorType ChannelCount::infer(const TensorType& x) const {
  if (per_channel_type(x).size() == 0 || count < 1) {
    fail<ShapeError>("{} cannot be turned into {} channels", x, count);
  }
  Shape shape = x.shape;
  shape[1] = count;
  return {x.dtype, shape};
}

void TileChannels::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(FoldChannels{{x.dim(1)}}, dy));
}

void FoldChannels::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, tile_channels(dy, x.dim(1)));
}

void Maxout::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(MaxoutGrad{}, x, back.output(0), dy));
}

TensorType ChannelDiff::infer(const TensorType& x) const {
  require_float(x, "input");
  if (x.rank() < 2 || x.dim(1) % 2 != 0) fail<ShapeError>("{} needs an even number of channels", x);
  Shape shape = x.shape;
  shape[1] /= 2;
  return {x.dtype, shape};
}

void ChannelDiff::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, concat({dy, -dy}));
}

TensorType Coordinates::infer(const TensorType& x) const {
  require_pictures(x);
  return {x.dtype, {x.dim(0), 4, x.dim(2), x.dim(3)}};
}

TensorType FullLike::infer(const TensorType& x) const {
  return count == 0 ? x : ChannelCount{count}.infer(x);
}

Tensor FullLike::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  return apply_op(Broadcast{infer(type_of(x)).shape},
                  Tensor::full({}, value, x.dtype(), x.device()));
}

}  // namespace detail

using namespace detail;

namespace {

void require_channels(std::string_view function, const Tensor& x, int64_t count) {
  if (x.rank() < 2 || count < 1 || count > x.dim(1)) {
    refuse(function, "{} cannot give {} channels", type_of(x), count);
  }
}

Tensor constant_channels(std::string_view function, const Tensor& x, int64_t count, double value) {
  if (count < 1) refuse(function, "{} channels cannot be made", count);
  return apply_op(FullLike{value, count}, x);
}

/// A copy of `target` with `change(its channels in the range, those of x)` in their place.
template <class Change>
Tensor splice(std::string_view function, const Tensor& target, const Tensor& x,
              const ChannelRange& range, const Change& change) {
  const auto holds = [&](const Tensor& tensor, int64_t first) {
    return tensor.rank() >= 2 && first >= 0 && range.count >= 0 &&
           range.count <= tensor.dim(1) - first;
  };
  if (!holds(x, range.from) || !holds(target, range.to)) {
    refuse(function, "{} channels from {} of {} do not fit at {} of {}", range.count, range.from,
           type_of(x), range.to, type_of(target));
  }
  const Tensor old = slice(target, 1, range.to, range.to + range.count);
  const Tensor given = slice(x, 1, range.from, range.from + range.count);
  require_alike(function, old, given);
  return concat({slice(target, 1, 0, range.to), change(old, given),
                 slice(target, 1, range.to + range.count)});
}

}  // namespace

Tensor full_like(const Tensor& x, double value) { return apply_op(FullLike{value}, x); }

Tensor zeros(const Tensor& x, int64_t count) { return constant_channels("zeros", x, count, 0); }

Tensor tile_channels(const Tensor& x, int64_t count) { return apply_op(TileChannels{{count}}, x); }

Tensor last_channels(const Tensor& x, int64_t count) {
  require_channels("last_channels", x, count);
  return slice(x, 1, -count);
}

Tensor append_channels(const Tensor& x, const Tensor& more) { return concat({x, more}); }

Tensor append_channels(const Tensor& x, int64_t count, double value) {
  return concat({x, constant_channels("append_channels", x, count, value)});
}

Tensor coord_channels(const Tensor& x) { return concat({x, apply_op(Coordinates{}, x)}); }

Tensor channel_sum(const Tensor& x, int64_t count) {
  require_channels("channel_sum", x, count);
  return apply_op(FoldChannels{{count}}, x);
}

Tensor channel_mean(const Tensor& x, int64_t count) {
  require_channels("channel_mean", x, count);
  std::vector<double> sizes(count);
  for (int64_t c = 0; c < x.dim(1); ++c) ++sizes[c % count];
  const Tensor sums = channel_sum(x, count);
  return sums / along_channels("channel_mean",
                               Tensor::from_values({count}, sizes, x.device()).to(x.dtype()), sums);
}

Tensor maxout(const Tensor& x, int64_t count) {
  require_channels("maxout", x, count);
  return apply_op(Maxout{{count}}, x);
}

Tensor channel_diff(const Tensor& x) { return apply_op(ChannelDiff{}, x); }

Tensor copy_channels(const Tensor& target, const Tensor& x, const ChannelRange& range) {
  return splice("copy_channels", target, x, range,
                [](const Tensor&, const Tensor& given) { return given; });
}

Tensor add_channels(const Tensor& target, const Tensor& x, const ChannelRange& range) {
  return splice("add_channels", target, x, range, std::plus{});
}

Tensor lerp_channels(const Tensor& target, const Tensor& x, const Tensor& z, double weight,
                     const ChannelRange& range) {
  require_alike("lerp_channels", x, z);
  return splice("lerp_channels", target, x * (1 - weight) + z * weight, range,
                [](const Tensor&, const Tensor& given) { return given; });
}

}  // namespace convoy
