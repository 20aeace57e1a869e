// Gathers channels a few pixels at a time, in runs whose places are evenly spaced on both sides.
#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail::cpu {
namespace {

struct ChannelMove {
  int64_t operand, from, to, from_step = 1, to_step = 1, count = 1;

  /// Whether the move could take in one more channel.
  bool extend(int64_t place, int64_t channel) {
    if (count == 1) {
      from_step = place - from;
      to_step = channel - to;
    }
    const bool follows = place == from + count * from_step && channel == to + count * to_step;
    count += follows ? 1 : 0;
    return follows;
  }

  void run(const float* x, float* y) const {
    if (from_step == 1 && to_step == 1) return void(std::copy_n(x + from, count, y + to));
    for (int64_t i = 0; i < count; ++i) y[to + i * to_step] = x[from + i * from_step];
  }
};

std::vector<ChannelMove> moves_of(const GatherChannels& op) {
  std::vector<ChannelMove> moves;
  std::map<int64_t, size_t> last_of_operand;
  for (int64_t channel = 0; channel < std::ssize(op.places); ++channel) {
    const int64_t operand = op.operands[channel];
    const auto last = last_of_operand.find(operand);
    if (last != last_of_operand.end() && moves[last->second].extend(op.places[channel], channel))
      continue;
    last_of_operand[operand] = moves.size();
    moves.push_back({operand, op.places[channel], channel});
  }
  return moves;
}

void run_moves(const std::vector<ChannelMove>& moves, const GatherChannels& op, const Call& call) {
  const int64_t channels = std::ssize(op.places);
  const int64_t pixels = call.output_types[0].size() / channels;
  std::vector<int64_t> pitches;
  for (const TensorType& operand : call.input_types) pitches.push_back(operand.size() / pixels);
  parallel_for(pixels, channels, [&](int64_t begin, int64_t end) {
    constexpr float zero = 0;
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      for (const ChannelMove& move : moves) {
        move.run(move.operand == GatherChannels::zero
                     ? &zero
                     : call.input<float>(move.operand) + pixel * pitches[move.operand],
                 call.output<float>() + pixel * channels);
      }
    }
  });
}

}  // namespace

void add_gather_channels_kernel(KernelTable& table) {
  add_for_floats<GatherChannels>(table, [](const GatherChannels& op, const KernelRequest& request) {
    return make_kernel<GatherChannels>("by runs", 0, request,
                                       std::bind_front(run_moves, moves_of(op)));
  });
}

}  // namespace convoy::detail::cpu
