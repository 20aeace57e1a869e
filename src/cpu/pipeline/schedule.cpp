#include "cpu/pipeline/schedule.hpp"

#include <numeric>

namespace convoy::detail::cpu {
namespace {

using StageKind = Pipeline::Stage::Kind;

/// What stays in the second cache of most cores: a band's values, and beside them its weights.
constexpr int64_t cached_band_bytes = 192 << 10, cached_weight_bytes = 384 << 10;
/// In a cycle, from the third cache or from another core.
constexpr double fetched_bytes = 12;

int64_t weight_bytes(const Pipeline& pipeline, size_t stage, int64_t channels) {
  const Pipeline::Stage& own = pipeline.stages[stage];
  return own.weights > 0 ? pipeline.depth_of(stage) * channels * (own.levels ? 1 : 4) : 0;
}

}  // namespace

Range needed_for(const Pipeline::Stage& stage, int axis, Range result) {
  return {stage.window.source(axis, result.begin, 0),
          stage.window.source(axis, result.end - 1, stage.size[axis] - 1) + 1};
}

WindowRuns::WindowRuns(const Pipeline& pipeline, size_t stage) {
  const Pipeline::Stage& own = pipeline.stages[stage];
  in_each_row = own.window.dilation[1] == 1 && own.groups == 1 ? 1 : own.size[1];
  count = own.size[0] * in_each_row;
  length = pipeline.depth_of(stage) / count;
}

PipelineSchedule::PipelineSchedule(const Pipeline& pipeline, const Types& operands)
    : channel_unit(routines().widest_panel) {
  int64_t all_weights = 0;
  for (size_t i = 0; i < pipeline.stages.size(); ++i) {
    const Pipeline::Stage& stage = pipeline.stages[i];
    all_weights += weight_bytes(pipeline, i, stage.result.channels);
    if (stage.kind != StageKind::dense) continue;
    if (pipeline.mixes_channels(i)) {
      first_parted = i;
      channel_unit = stage.groups == 1 ? operands[stage.weights].panel_width : routines().lanes;
    }
    if (stage.groups > 1)
      channel_unit = std::lcm(channel_unit, stage.result.channels / stage.groups);
  }
  const Pipeline::Picture& result = pipeline.stages.back().result;
  const int64_t elements = pipeline.samples * result.pixels() * result.channels;
  workers =
      workers_for(static_cast<int64_t>(pipeline.multiplications()) + 4 * (all_weights + elements));
  goes_by_channels = all_weights > cached_weight_bytes;

  constexpr int64_t most_each = 4;
  const int64_t units = ceil_div(result.channels, channel_unit);
  double least = std::numeric_limits<double>::infinity();
  PipelineSchedule tried = *this;
  for (tried.channel_parts = 1; tried.channel_parts <= units;
       tried.channel_parts += 1 + tried.channel_parts / 16) {
    for (tried.strips = 1; tried.strips <= std::min(result.lines, most_each * workers);
         ++tried.strips) {
      tried.fit_band(pipeline);
      // Cores differ in speed, so some wait for a part of the last task.
      const int64_t tasks = pipeline.samples * tried.strips * tried.channel_parts;
      const double rounds = ceil_div(tasks, workers) + (workers > 1 ? 0.1 : 0);
      const double cycles = rounds * tried.task_cycles(pipeline);
      if (cycles >= least) continue;
      least = cycles;
      *this = tried;
    }
  }
}

/// Of a stage's result, in one task.
int64_t PipelineSchedule::most_channels(const Pipeline& pipeline, size_t stage) const {
  const int64_t all = pipeline.stages[stage].result.channels;
  if (stage < first_parted) return all;
  return std::min(all, ceil_div(ceil_div(all, channel_unit), channel_parts) * channel_unit);
}

PictureLayout PipelineSchedule::buffer_layout(const Pipeline& pipeline, size_t stage) const {
  const Pipeline::Stage& reader = pipeline.stages[stage];
  const bool is_padded = reader.kind != StageKind::dense;
  const int64_t channels =
      round_up(most_channels(pipeline, stage - 1), is_padded ? routines().lanes : 1);
  const int64_t width =
      reader.window.padding[1] +
      std::max(pipeline.input_of(stage).width, needed_for(reader, 1, {0, reader.result.width}).end);
  return {coding_of(reader.levels), channels, width * channels, is_padded};
}

int64_t PipelineSchedule::lines_before(const Pipeline& pipeline, size_t stage) const {
  if (stage == pipeline.stages.size()) return band_lines;
  return length_of(needed_for(pipeline.stages[stage], 0, {0, lines_before(pipeline, stage + 1)}));
}

/// An input that a product reads again for each block of its columns counts too.
int64_t PipelineSchedule::band_bytes(const Pipeline& pipeline) const {
  const int64_t input_line = pipeline.input.width * pipeline.input.channels *
                             coding_of_operand(pipeline, 0).element_bytes();
  int64_t bytes =
      pipeline.stages[0].kind == StageKind::dense ? lines_before(pipeline, 0) * input_line : 0;
  for (size_t i = 1; i < pipeline.stages.size(); ++i)
    bytes += lines_before(pipeline, i) * buffer_layout(pipeline, i).line_bytes();
  return bytes;
}

void PipelineSchedule::fit_band(const Pipeline& pipeline) {
  // A product of fewer pixels would wait for its weights.
  constexpr int64_t fewest_pixels = 48, most_pixels = 4096;
  const Pipeline::Picture& result = pipeline.stages.back().result;
  band_lines = 1;
  const int64_t of_one = band_bytes(pipeline);
  band_lines = 2;
  const int64_t of_each_more = std::max<int64_t>(band_bytes(pipeline) - of_one, 1);
  const int64_t fitting =
      std::clamp(1 + (cached_band_bytes - of_one) / of_each_more,
                 ceil_div(fewest_pixels, result.width), ceil_div(most_pixels, result.width));
  const int64_t lines = ceil_div(result.lines, strips);
  band_lines = even_share(lines, fitting);
}

double PipelineSchedule::task_cycles(const Pipeline& pipeline) const {
  constexpr double overhead = 400;
  const int64_t lanes = routines().lanes;
  int64_t lines = ceil_div(pipeline.stages.back().result.lines, strips);
  const int64_t bands = ceil_div(lines, band_lines);
  double cycles = 0;
  int64_t weights = 0;
  for (size_t i = pipeline.stages.size(); i-- > 0;) {
    const Pipeline::Stage& stage = pipeline.stages[i];
    const int64_t channels = round_up(most_channels(pipeline, i), lanes);
    const double each = static_cast<double>(pipeline.depth_of(i)) /
                            (stage.levels ? WindowRuns(pipeline, i).integers().speed : 2 * lanes) +
                        (2.0 + std::ssize(stage.steps)) / lanes;
    cycles += each * lines * stage.result.width * channels + overhead * bands;
    weights += weight_bytes(pipeline, i, channels);
    lines = std::min(length_of(needed_for(stage, 0, {0, lines})), pipeline.input_of(i).lines);
  }
  const int64_t channels_read =
      pipeline.mixes_channels(0) ? pipeline.input.channels : most_channels(pipeline, 0);
  const int64_t input =
      lines * pipeline.input.width * channels_read * coding_of_operand(pipeline, 0).element_bytes();
  // A band that is too large for the cache is fetched again too.
  const int64_t spilt = std::max<int64_t>(band_bytes(pipeline) - 2 * cached_band_bytes, 0);
  return cycles + (input + spilt * bands + weights * (weights > cached_weight_bytes ? bands : 1)) /
                      fetched_bytes;
}

}  // namespace convoy::detail::cpu
