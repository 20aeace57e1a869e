// Runs a pipeline. Each stage but the first reads from a buffer of the worker's, which holds the
// lines that the present band needs, with their padding. The stage before it fills those that the
// last band did not leave behind.
#include <cstring>

#include "cpu/kernels.hpp"
#include "cpu/pipeline/stage.hpp"
#include "cpu/products/methods.hpp"

namespace convoy::detail::cpu {
namespace {

/// Whether the first stage can read the input where it lies.
bool reads_in_place(const Pipeline& pipeline) {
  using enum Pipeline::Stage::Kind;
  const Pipeline::Stage& stage = pipeline.stages.front();
  const auto [lines, width, channels] = pipeline.input;
  if (stage.kind == map) return true;
  const int64_t unit = stage.kind != dense ? routines().lanes : stage.levels ? 4 : 1;
  return coding_of_operand(pipeline, 0) == coding_of(stage.levels) && channels % unit == 0 &&
         stage.window.padding == Size2{0, 0} &&
         needed_for(stage, 0, {0, stage.result.lines}).end <= lines &&
         needed_for(stage, 1, {0, stage.result.width}).end <= width;
}

/// With a map that pads or converts the input, if that takes one. Where no stage looks at a pixel's
/// neighbours, each pixel becomes a line, so that bands and strips can end anywhere.
Pipeline arranged(Pipeline pipeline) {
  if (!reads_in_place(pipeline))
    pipeline.stages.insert(pipeline.stages.begin(), {.result = pipeline.input});
  if (!std::ranges::all_of(pipeline.stages, &Pipeline::Stage::is_pointwise)) return pipeline;
  bool joins_samples = !pipeline.gives_means();
  for (const Pipeline::Stage& stage : pipeline.stages) {
    for (const Pipeline::Step& step : stage.steps)
      joins_samples = joins_samples && step.varies.samples == step.varies.pixels;
  }
  const int64_t lines =
      pipeline.input.pixels() * (joins_samples ? std::exchange(pipeline.samples, 1) : 1);
  pipeline.input = {lines, 1, pipeline.input.channels};
  for (Pipeline::Stage& stage : pipeline.stages) stage.result = {lines, 1, stage.result.channels};
  return pipeline;
}

PictureLayout dense_layout(const Pipeline::Picture& picture, const Coding& coding) {
  return {coding, picture.channels, picture.width * picture.channels};
}

class BandedPipeline {
 public:
  Workspace workspace;

  BandedPipeline(const KernelRequest& request, Pipeline pipeline)
      : pipeline_(arranged(std::move(pipeline))), schedule_(pipeline_, request.inputs) {
    // A product of bytes may read a little past its last window.
    constexpr int64_t slack = 64;
    const size_t count = pipeline_.stages.size();
    const Pipeline::Stage& last = pipeline_.stages.back();
    layouts_ = {dense_layout(pipeline_.input, coding_of_operand(pipeline_, 0))};
    buffers_.resize(count);
    for (size_t i = 1; i < count; ++i) {
      layouts_.push_back(schedule_.buffer_layout(pipeline_, i));
      buffers_[i] = workspace.reserve<std::byte>(
          schedule_.lines_before(pipeline_, i) * layouts_[i].line_bytes() + slack,
          schedule_.workers);
    }
    const bool gives_bytes = pipeline_.results[0].dtype == DType::u8;
    layouts_.push_back(dense_layout(
        last.result, gives_bytes ? coding_of(last.steps.back().rounding()) : Coding{}));
    int64_t tile_floats = 0;
    for (size_t i = 0; i < count; ++i) {
      stages_.emplace_back(request, pipeline_, i, layouts_[i], layouts_[i + 1],
                           schedule_.lines_before(pipeline_, i + 1));
      tile_floats = std::max(tile_floats, stages_.back().tile_floats());
    }
    scratch_ = workspace.reserve(tile_floats, schedule_.workers);
    held_ = workspace.reserve<Range>(count, schedule_.workers);
    if (pipeline_.gives_means())
      sums_ = workspace.reserve(round_up(last.result.channels, routines().lanes),
                                pipeline_.samples * schedule_.strips);
  }

  void run(const Launch& launch) const {
    const int64_t strips = pipeline_.samples * schedule_.strips;
    const int64_t parts = schedule_.channel_parts;
    share_tasks(schedule_.workers, strips * parts, [&](int64_t worker, int64_t task) {
      schedule_.goes_by_channels ? run_task(launch, worker, task % strips, task / strips)
                                 : run_task(launch, worker, task / parts, task % parts);
    });
    if (pipeline_.gives_means()) write_means(launch);
  }

  [[nodiscard]] std::string description() const {
    return fmt::format("{} x {} tasks, bands of {}", pipeline_.samples * schedule_.strips,
                       schedule_.channel_parts, schedule_.band_lines);
  }

 private:
  struct Task {
    const Launch& launch;
    int64_t worker, sample;
    Range channels;
    /// The lines that each buffer holds.
    Range* held;
    float* sums;
  };

  void run_task(const Launch& launch, int64_t worker, int64_t strip, int64_t part) const {
    const Pipeline::Picture& result = pipeline_.stages.back().result;
    const Task task{launch,
                    worker,
                    strip / schedule_.strips,
                    part_of(result.channels, part, schedule_.channel_parts, schedule_.channel_unit),
                    held_.of(launch, worker),
                    pipeline_.gives_means() ? sums_.of(launch, strip) : nullptr};
    std::fill_n(task.held, stages_.size(), Range{INT32_MIN, INT32_MIN});
    if (task.sums)
      std::fill(task.sums + task.channels.begin,
                task.sums + round_up(task.channels.end, routines().lanes), 0.0F);
    for_blocks(part_of(result.lines, strip % schedule_.strips, schedule_.strips),
               schedule_.band_lines, 1, [&](Range lines) {
                 produce(task, stages_.size() - 1, lines,
                         place_in(launch.outputs[0], layouts_.back(),
                                  task.sample * result.lines + lines.begin, task.channels.begin));
               });
  }

  static std::byte* place_in(void* tensor, const PictureLayout& layout, int64_t line,
                             int64_t channel) {
    return static_cast<std::byte*>(tensor) + line * layout.line_bytes() +
           channel * layout.coding.element_bytes();
  }

  void produce(const Task& task, size_t index, Range lines, std::byte* result) const {
    const Pipeline::Stage& stage = pipeline_.stages[index];
    const Range channels =
        index < schedule_.first_parted ? Range{0, stage.result.channels} : task.channels;
    const Range needed = needed_for(stage, 0, lines);
    std::byte* input = index > 0 ? fill_buffer(task, index, needed)
                                 : place_in(task.launch.inputs[0], layouts_[0],
                                            task.sample * pipeline_.input.lines + needed.begin,
                                            pipeline_.mixes_channels(0) ? 0 : channels.begin);
    stages_[index].run({task.launch, task.sample, lines, channels, input, result,
                        scratch_.of(task.launch, task.worker),
                        index + 1 == stages_.size() ? task.sums : nullptr});
  }

  std::byte* fill_buffer(const Task& task, size_t index, Range needed) const {
    const PictureLayout& layout = layouts_[index];
    const Pipeline::Picture& picture = pipeline_.input_of(index);
    std::byte* const buffer = buffers_[index].of(task.launch, task.worker);
    const auto line_at = [&](int64_t line) {
      return buffer + (line - needed.begin) * layout.line_bytes();
    };
    const Range held = std::exchange(task.held[index], needed);
    const int64_t first_new = std::max(needed.begin, held.end);
    if (first_new > needed.begin) {
      std::memmove(buffer, buffer + (needed.begin - held.begin) * layout.line_bytes(),
                   (first_new - needed.begin) * layout.line_bytes());
    }
    const int64_t pixel_bytes = layout.pixel_step * layout.coding.element_bytes();
    const int64_t margin = pipeline_.stages[index].window.padding[1] * pixel_bytes;
    const Range inside{std::max<int64_t>(first_new, 0), std::min(needed.end, picture.lines)};
    // The padding is all that lies between the lines of the picture.
    std::byte* gap = line_at(first_new);
    if (layout.line_step > picture.width * layout.pixel_step) {
      for (int64_t line = inside.begin; line < inside.end; ++line) {
        pad(index, gap, line_at(line) + margin);
        gap = line_at(line) + margin + picture.width * pixel_bytes;
      }
    } else if (inside.begin < inside.end) {
      pad(index, std::exchange(gap, line_at(inside.end)), line_at(inside.begin));
    }
    pad(index, gap, line_at(needed.end));
    if (inside.begin < inside.end) produce(task, index - 1, inside, line_at(inside.begin) + margin);
    return buffer;
  }

  void pad(size_t index, std::byte* begin, std::byte* end) const {
    if (pipeline_.stages[index].kind == Pipeline::Stage::Kind::max_pool) {
      std::fill(reinterpret_cast<float*>(begin), reinterpret_cast<float*>(end), -INFINITY);
    } else {
      std::memset(begin, layouts_[index].coding.zero_point, end - begin);
    }
  }

  void write_means(const Launch& launch) const {
    const Pipeline::Picture& result = pipeline_.stages.back().result;
    for (int64_t sample = 0; sample < pipeline_.samples; ++sample) {
      float* means = static_cast<float*>(launch.outputs[1]) + sample * result.channels;
      std::fill_n(means, result.channels, 0.0F);
      for (int64_t strip = 0; strip < schedule_.strips; ++strip) {
        const float* sums = sums_.of(launch, sample * schedule_.strips + strip);
        std::transform(means, means + result.channels, sums, means, std::plus{});
      }
      for (float& mean : std::span(means, result.channels))
        mean /= static_cast<float>(result.pixels());
    }
  }

  Pipeline pipeline_;
  PipelineSchedule schedule_;
  /// Of each stage's input, and then of the result.
  std::vector<PictureLayout> layouts_;
  std::vector<Workspace::Region<std::byte>> buffers_;
  std::vector<StageKernel> stages_;
  FloatRegion scratch_, sums_;
  Workspace::Region<Range> held_;
};

Kernel banded(const KernelRequest& request, const Pipeline& pipeline) {
  const auto method = std::make_shared<const BandedPipeline>(request, pipeline);
  return {method->description(), method->workspace.bytes(),
          [method](const Launch& launch) { method->run(launch); }};
}

/// The first stage as a convolution by itself.
KernelRequest request_for_first(const KernelRequest& request, const Pipeline& pipeline) {
  const Pipeline::Stage& stage = pipeline.stages.front();
  const auto type_of = [&](const Pipeline::Picture& picture) {
    return TensorType(DType::f32,
                      {pipeline.samples, picture.channels, picture.lines, picture.width});
  };
  TensorType filters = request.inputs[1];
  filters.shape.resize(4, 1);
  return {Conv2d{{stage.window, stage.groups}},
          {type_of(pipeline.input), filters},
          {type_of(stage.result)},
          request.options};
}

/// Nothing unless the first stage has a method of its own. That has its own tiles too, so the rest
/// of the pipeline reads its whole result.
std::optional<Kernel> after_convolution(const KernelRequest& request, Pipeline rest) {
  Pipeline::Stage& stage = rest.stages.front();
  if (stage.kind != Pipeline::Stage::Kind::dense || stage.levels || rest.operand_levels.contains(0))
    return std::nullopt;
  const KernelRequest first = request_for_first(request, rest);
  LeadingSteps leading(request, stage, stage.steps);
  if (stage.window.dilation == Size2{1, 1}) leading.take_addend(rest, stage.steps);
  leading.take_relu(stage.steps);
  const std::optional<Kernel> found = packed_convolution(first, [leading](const Launch& launch) {
    return leading.destination(launch, static_cast<float*>(launch.outputs[0]), 0, 0);
  });
  if (!found) return std::nullopt;
  const Kernel& kernel = *found;
  rest.input = stage.result;
  stage = {.result = stage.result, .steps = stage.steps};
  if (stage.steps.empty() && rest.stages.size() == 1 && !rest.gives_means()) return kernel;
  if (stage.steps.empty() && rest.stages.size() > 1) rest.stages.erase(rest.stages.begin());
  const Kernel second = banded(request, rest);
  const int64_t between = round_up(std::max(kernel.workspace_bytes, second.workspace_bytes), 256);
  return Kernel{kernel.name + ", " + second.name, between + first.outputs[0].bytes(),
                [=, operands = request.inputs.size()](const Launch& launch) {
                  std::vector<void*> inputs(launch.inputs, launch.inputs + operands);
                  inputs[0] = static_cast<std::byte*>(launch.workspace) + between;
                  kernel.run({launch.inputs, inputs.data(), launch.workspace});
                  second.run({inputs.data(), launch.outputs, launch.workspace});
                }};
}

}  // namespace

void add_pipeline_kernel(KernelTable& table) {
  table.add_fast(Pipeline::name, [](const KernelRequest& request) {
    const Pipeline& pipeline = *request.op.as<Pipeline>();
    std::optional<Kernel> kernel = after_convolution(request, pipeline);
    return kernel ? *std::move(kernel) : banded(request, pipeline);
  });
}

}  // namespace convoy::detail::cpu
