#include "ops/random.hpp"

#include "convoy/ops.hpp"
#include "ops/channel.hpp"
#include "ops/checks.hpp"
#include "ops/reduce.hpp"
#include "ops/sampling.hpp"
#include "ops/state.hpp"

namespace convoy {
namespace detail {
namespace {

constinit thread_local const NoisePlaces* innermost_places = nullptr;

/// Applies an operator with a stream of its own, and the clock as its last operand.
template <class Definition>
Tensor draw(Definition op, Device device, Tensors operands = {}) {
  return run_traced([&] {
           Trace& trace = *Trace::current();
           op.stream = trace.next_stream();
           operands.push_back(trace.clock(device));
           return apply_all(op, operands);
         })
      .front();
}

/// Draws for this rank's samples, which other ranks' draws do not repeat.
Tensor fill_for_samples(RandomFill op, Device device) {
  Trace* trace = Trace::current();
  if (!trace) return draw(op, device);
  op.first = trace->first_draw(TensorType(op.dtype, op.shape).size());
  Tensor drawn = draw(op, device);
  trace->set_split(drawn, true);
  return drawn;
}

bool has_row_for_each_sample(const Shape& shape) {
  const Trace* trace = Trace::current();
  return trace && !shape.empty() && (!trace->share() || trace->share()->count == shape[0]);
}

}  // namespace

TensorType RandomFill::infer(const TensorType& clock) const {
  require_clock(clock);
  TensorType type(dtype, shape);
  if (limit == 0) require_float(type, "the result");
  return type;
}

TensorType RandomShare::infer(const TensorType& clock) const {
  require_clock(clock);
  if (!(alpha > 0 && alpha <= 1))
    fail<ShapeError>("alpha must be above 0 and at most 1, not {}", alpha);
  return {DType::f32, {}};
}

void RandomMask::gradient(Backward& back, const Tensor& x, const Tensor& clock,
                          const Tensor& dy) const {
  back.add(x, apply_op(*this, dy, clock));
}

void RandomWindow::gradient(Backward& back, const Tensor& x, const Tensor& clock,
                            const Tensor& dy) const {
  back.add(x, apply_op(RandomWindow{{x.dim(2), x.dim(3)}, stream}, dy, clock));
}

TensorType PlacedNoise::infer(const TensorType& places) const {
  if (places.dtype != DType::i64 || places.rank() != 2 || places.dim(1) != 3)
    fail<ShapeError>("the places must be i64[N, 3], not {}", places);
  TensorType type(dtype, {places.dim(0), channels, size[0], size[1]});
  require_float(type, "the result");
  return type;
}

NoisePlaces::NoisePlaces(Tensor places, Size2 size)
    : places_(std::move(places)), size_(size), outer_(std::exchange(innermost_places, this)) {}

NoisePlaces::~NoisePlaces() { innermost_places = outer_; }

Tensor NoisePlaces::draw(DType dtype, const Shape& shape, bool whole_picture) {
  const NoisePlaces* scope = innermost_places;
  if (!scope || shape.size() != 4 || shape[0] != scope->places_.dim(0)) return {};
  PlacedNoise noise{.dtype = dtype,
                    .channels = shape[1],
                    .size = {shape[2], shape[3]},
                    .stream = Trace::current()->next_stream()};
  const auto times = [](int64_t a, int64_t b) {
    return std::max<int64_t>((a + b / 2) / std::max<int64_t>(b, 1), 1);
  };
  for (const int axis : {0, 1}) {
    noise.up.at(axis) = whole_picture ? 0 : times(noise.size.at(axis), scope->size_.at(axis));
    noise.down.at(axis) = times(scope->size_.at(axis), noise.size.at(axis));
  }
  return apply_op(noise, scope->places_);
}

TensorType Dropout::infer(const TensorType& x) const {
  require_float(x, "input");
  if (!(probability >= 0 && probability < 1)) {
    fail<ShapeError>("the probability must be from 0 to below 1, not {}", probability);
  }
  return x;
}

Tensor Dropout::expand(bool training, const Tensors& operands) const {
  if (!training && !always) return operands[0];
  const Tensor& x = operands[0];
  Trace* trace = Trace::current();
  const int64_t first = trace && trace->is_split(x) ? trace->first_draw(x.size()) : 0;
  return draw(RandomMask{.probability = probability, .first = first}, x.device(), operands);
}

TensorType RandomCrop::infer(const TensorType& x) const {
  require_pictures(x);
  static_cast<void>(Window{}.slide(x, size));  // throws unless the window fits
  return {x.dtype, {x.dim(0), x.dim(1), size[0], size[1]}};
}

Tensor RandomCrop::expand(bool training, const Tensors& operands) const {
  const Tensor& x = operands[0];
  if (training) return draw(RandomWindow{size}, x.device(), operands);
  return crop2d(x, {(x.dim(2) - size[0]) / 2, (x.dim(3) - size[1]) / 2}, {size[0], size[1]});
}

TensorType NoiseChannels::infer(TypeSpan operands) const {
  if (operands.size() != 2) require_operand_count(operands.size(), 1);
  const TensorType& x = operands[0];
  if (operands.size() == 2)
    require_type(operands[1], {compute_type(x.dtype), {}}, "the count of rounds", x);
  Shape shape = ChannelCount{count}.infer(x).shape;
  shape[1] += x.dim(1);
  return {x.dtype, shape};
}

Tensor NoiseChannels::expand(bool training, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const Shape shape = ChannelCount{count}.infer(type_of(x)).shape;
  Shape drawn = shape;
  if (whole_picture) std::fill(drawn.begin() + 2, drawn.end(), 1);
  Tensor noise = NoisePlaces::draw(compute_type(x.dtype()), drawn, whole_picture);
  if (!noise.defined()) noise = fill_for_samples({compute_type(x.dtype()), drawn}, x.device());
  noise = noise * deviation;
  if (operands.size() == 2) {
    constexpr double half_life = 65536;
    const Tensor& rounds = operands[1];
    noise = noise * (half_life / (rounds + half_life));
    if (training) rounds.assign(rounds + 1);
  }
  return concat({x, apply_op(Broadcast{shape}, detach(noise).to(x.dtype()))});
}

}  // namespace detail

using namespace detail;

Tensor randn(const Shape& shape, DType dtype, Device device) {
  const RandomFill fill{dtype, shape};
  return has_row_for_each_sample(shape) ? fill_for_samples(fill, device) : draw(fill, device);
}

Tensor dropout(const Tensor& x, double probability, bool training) {
  return apply_all(Dropout{probability}, {x}, training).front();
}

Tensor dropout_mask(const Tensor& x, double probability) {
  return apply_op(Dropout{probability, true}, full_like(x, 1));
}

Tensor random_crop2d(const Tensor& x, Pair size, bool training) {
  return apply_all(RandomCrop{size}, {x}, training).front();
}

Tensor noise_channels(const Tensor& x, int64_t count, const NoiseOptions& options) {
  return apply_op(NoiseChannels{options, count}, x);
}

Tensor fading_noise_channels(const Tensor& x, int64_t count, const Tensor& rounds, bool training,
                             const NoiseOptions& options) {
  return apply_all(NoiseChannels{options, count}, {x, rounds}, training).front();
}

Batch sample_batch(const Tensor& inputs, const Tensor& targets, int64_t count) {
  if (inputs.rank() == 0 || targets.rank() == 0 || inputs.dim(0) != targets.dim(0) ||
      inputs.dim(0) == 0) {
    refuse("sample_batch", "{} and {} must have the same rows, and at least one", type_of(inputs),
           type_of(targets));
  }
  const Tensor rows = fill_for_samples({DType::i64, {count}, inputs.dim(0)}, inputs.device());
  return {apply_op(TakeRows{}, inputs, rows), apply_op(TakeRows{}, targets, rows)};
}

}  // namespace convoy
