// Operators that make, repeat and fold the channels of [N, C] or [N, C, H, W].
#include "onnx/export/rules.hpp"
#include "ops/channel.hpp"
#include "ops/random.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// The shape of x, with another number of channels.
Name shape_with_channels(GraphBuilder& graph, const Operand& x, int64_t count) {
  Names sizes{graph.sizes(x.name, 0, 1), graph.integers({count})};
  if (x.type.rank() > 2) sizes.push_back(graph.sizes(x.name, 2));
  return graph.concat(sizes, 0);
}

Name write_tile_channels(GraphBuilder& graph, const TileChannels& op, const Operands& x) {
  Integers sources(op.count);
  for (int64_t c = 0; c < op.count; ++c) sources[c] = c % x[0].type.dim(1);
  return graph.gather(x[0].name, 1, graph.integers(sources));
}

/// Reduces each group, after filling up the short ones with a value that changes nothing.
auto folding_by(const char* reduction, double neutral) {
  return [=](GraphBuilder& graph, const ChannelCount& op, const Operands& x) {
    Name channels = x[0].name;
    if (op.count == 1) return graph.reduce(reduction, channels, {1}, true);
    const int64_t members = ceil_div(x[0].type.dim(1), op.count);
    if (const int64_t missing = members * op.count - x[0].type.dim(1); missing > 0) {
      const Name filler = graph.filled(shape_with_channels(graph, x[0], missing), neutral);
      channels = graph.concat({channels, filler}, 1);
    }
    if (x[0].type.rank() == 2) {
      return graph.reduce(reduction, graph.reshape(channels, {0, members, op.count}), {1}, false);
    }
    // With the channels last, the reshape keeps the other sizes without knowing them.
    const Name groups =
        graph.reshape(graph.transpose(channels, {0, 2, 3, 1}), {0, 0, 0, members, op.count});
    return graph.transpose(graph.reduce(reduction, groups, {3}, false), {0, 3, 1, 2});
  };
}

Name write_channel_diff(GraphBuilder& graph, const ChannelDiff&, const Operands& x) {
  const int64_t half = x[0].type.dim(1) / 2;
  return graph.add("Sub",
                   {graph.slice(x[0].name, 1, 0, half), graph.slice(x[0].name, 1, half, 2 * half)});
}

Name write_coordinates(GraphBuilder& graph, const Coordinates&, const Operands& x) {
  const Name plane = graph.filled(shape_with_channels(graph, x[0], 1), 0);
  const auto ramp = [&](int64_t axis, const Integers& shape) {
    const Name extent = graph.size(x[0].name, axis);
    const Name steps =
        graph.add("Div", {graph.to_real(graph.count_to(extent)), graph.to_real(extent)});
    return graph.add("Add", {plane, graph.reshape(steps, shape)});
  };
  const Name ramps = graph.concat({ramp(3, {-1}), ramp(2, {-1, 1})}, 1);
  const Name tents = graph.line(graph.add("Abs", {graph.line(ramps, 2, -1)}), -1, 1);
  return graph.concat({ramps, tents}, 1);
}

Name write_full_like(GraphBuilder& graph, const FullLike& op, const Operands& x) {
  return graph.filled(
      op.count == 0 ? graph.sizes(x[0].name) : shape_with_channels(graph, x[0], op.count),
      op.value);
}

Name write_noise_channels(GraphBuilder& graph, const NoiseChannels& op, const Operands& x) {
  const Name blank = graph.filled(shape_with_channels(graph, x[0], op.count), 0);
  const bool is_flat = op.whole_picture && x[0].type.rank() == 4;
  const Name drawn = is_flat ? graph.add("GlobalAveragePool", {blank}) : blank;
  Name noise = graph.line(graph.add("RandomNormalLike", {drawn}), op.deviation, 0);
  if (x.size() == 2) {
    constexpr double half_life = 65536;  // as in fading_noise_channels
    noise = graph.add("Div", {noise, graph.line(x[1].name, 1 / half_life, 1)});
  }
  return graph.concat({x[0].name, is_flat ? graph.add("Add", {blank, noise}) : noise}, 1);
}

}  // namespace

void add_channel_rules(Rules& rules) {
  rules.add<TileChannels>(write_tile_channels);
  rules.add<FoldChannels>(folding_by("ReduceSum", 0));
  rules.add<Maxout>(folding_by("ReduceMax", -std::numeric_limits<double>::infinity()));
  rules.add<ChannelDiff>(write_channel_diff);
  rules.add<Coordinates>(write_coordinates);
  rules.add<FullLike>(write_full_like);
  rules.add<NoiseChannels>(write_noise_channels);
}

}  // namespace convoy::detail::onnx::exporting
