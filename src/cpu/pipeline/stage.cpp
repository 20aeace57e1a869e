#include "cpu/pipeline/stage.hpp"

#include <numeric>

namespace convoy::detail::cpu {
namespace {

using Core = Pipeline::Stage::Kind;

constexpr int64_t cached_tile_floats = 4096;

/// The offsets from that of `first` on, which count from the same place as before.
std::pair<int64_t, Offsets> offsets_after(const std::vector<int64_t>& list, int64_t step,
                                          int64_t first) {
  if (list.empty()) return {first * step, {step}};
  return {0, {step, list.data() + first}};
}

/// Whether the products of each half of a quad, over so many rows of quads, fit in 16 bits.
template <int Quads>
bool halves_fit(const int8_t* row, int64_t rows, int64_t row_bytes) {
  int16_t most = 0;
  for (; rows > 0; rows -= Quads, row += Quads * row_bytes) {
    for (int64_t i = 0; i < row_bytes; i += 2) {
      int16_t above = 0, all = 0;
      for (int k = 0; k < 2 * Quads; ++k) {
        const int8_t level = row[k / 2 * row_bytes + i + k % 2];
        above += std::max<int16_t>(level, 0);
        all += level;
      }
      most = std::max({most, above, static_cast<int16_t>(above - all)});
    }
  }
  return most <= most_levels_in_16_bits;
}

}  // namespace

StageKernel::StageKernel(const KernelRequest& request, const Pipeline& pipeline, size_t index,
                         const PictureLayout& input, const PictureLayout& result,
                         int64_t most_lines)
    : stage_(pipeline.stages[index]),
      input_(input),
      result_(result),
      block_channels_(256),
      channel_unit_(routines().lanes),
      mixes_channels_(pipeline.mixes_channels(index)) {
  const bool is_last = index + 1 == pipeline.stages.size();
  const bool sums = is_last && pipeline.gives_means();
  std::vector<Pipeline::Step> steps = stage_.steps;
  if (!sums) drop_steps_implied_by(result.coding, steps);
  if (stage_.weights > 0) {
    panels_.emplace(request.inputs[stage_.weights]);
    leading_ = LeadingSteps(request, stage_, steps);
  }
  const bool stores_floats = !sums && !result.coding.is_bytes();
  if (stage_.kind == Core::map) {
    works_in_place_ = !sums && steps.empty();
  } else if (stage_.kind != Core::dense) {
    if (stage_.kind == Core::depthwise) leading_.take_relu(steps);
    leading_.scales = true;
    works_in_place_ = stores_floats && steps.empty() &&
                      (result.is_padded || stage_.result.channels % routines().lanes == 0);
  } else {
    const WindowRuns runs(pipeline, index);
    list_windows(runs, most_lines);
    if (stage_.levels) integers_ = &runs.integers();
    choose_blocks();
    if (stage_.levels) {
      prepare_integers(static_cast<const int8_t*>(request.constants[stage_.weights]));
    } else {
      // An addend must be laid out like what the core writes.
      const bool has_little_left =
          steps.size() == 1 || (steps.size() == 2 && steps[1].applies<Relu>());
      if (is_last && stores_floats && has_little_left) leading_.take_addend(pipeline, steps);
      leading_.take_relu(steps);
      works_in_place_ = stores_floats && steps.empty();
    }
  }
  steps_ = TileSteps(pipeline, stage_.result, steps);
  reads_in_place_ = stage_.kind == Core::map && !input.coding.is_bytes() && !steps_.has_passes();
}

/// Of whole panels, or whole groups, whose weights stay in the second cache.
void StageKernel::choose_blocks() {
  channel_unit_ = stage_.groups > 1 ? std::lcm(panels_->filters, channel_unit_) : panels_->width;
  const int64_t rows = integers_ ? integers_->tile_rows : tile_rows;
  const int64_t most = std::min({block_channels_, cached_tile_floats / rows,
                                 block_floats * panels_->unit / panels_->depth()});
  block_channels_ = std::max<int64_t>(most / channel_unit_, 1) * channel_unit_;
}

int64_t StageKernel::tile_floats() const {
  return std::max(cached_tile_floats, tile_rows * block_channels_);
}

void StageKernel::list_windows(const WindowRuns& runs, int64_t most_lines) {
  const auto [stride, padding, dilation] = stage_.window;
  run_length_ = runs.length;
  for (int64_t row = 0; row < stage_.size[0]; ++row) {
    for (int64_t tap = 0; tap < runs.in_each_row; ++tap)
      runs_.push_back(row * dilation[0] * input_.line_step + tap * dilation[1] * input_.pixel_step);
  }
  const auto list = [&](int64_t line_step, int64_t pixel_step) {
    std::vector<int64_t> offsets;
    if (line_step == stage_.result.width * pixel_step) return offsets;
    for (int64_t line = 0; line < most_lines; ++line) {
      for (int64_t j = 0; j < stage_.result.width; ++j)
        offsets.push_back(line * line_step + j * pixel_step);
    }
    return offsets;
  };
  windows_ = list(stride[0] * input_.line_step, stride[1] * input_.pixel_step);
  result_pixels_ = list(result_.line_step, result_.pixel_step);
}

/// The input's zero point is in every product, so the sums start from the opposite of its share.
void StageKernel::prepare_integers(const int8_t* weights) {
  const int64_t quad_row = 4 * panels_->width, quads = panels_->depth() / 4;
  starts_.resize(panels_->panels() * panels_->width);
  std::vector<int> short_products(panels_->panels());
  vectorized_for(panels_->panels(), panels_->panel_size(), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      std::vector<int32_t> sums(quad_row);
      const int8_t* first = weights + panel * panels_->panel_size();
      for (const int8_t* row = first; row < first + panels_->panel_size(); row += quad_row)
        std::transform(row, row + quad_row, sums.begin(), sums.begin(), std::plus{});
      for (int64_t i = 0; i < quad_row; ++i)
        starts_[panel * panels_->width + i / 4] -= input_.coding.zero_point * sums[i];
      const bool has_whole_twins = ceil_div(run_length_, 4) % 2 == 0;
      short_products[panel] = has_whole_twins && halves_fit<2>(first, quads, quad_row) ? 4
                              : halves_fit<1>(first, quads, quad_row)                  ? 2
                                                                                       : 1;
    }
  });
  short_products_ = std::ranges::min(short_products);
}

Rows StageKernel::rows_at(std::byte* first, const PictureLayout& layout, int64_t pixel,
                          int64_t channel) const {
  const int64_t width = stage_.result.width;
  const int64_t offset =
      pixel / width * layout.line_step + pixel % width * layout.pixel_step + channel;
  return {first + offset * layout.coding.element_bytes(), layout.pixel_step, layout.coding,
          layout.is_padded};
}

template <class Body>
void StageKernel::for_even_runs(Range pixels, const PictureLayout& layout, const Body& body) const {
  const int64_t width = stage_.result.width;
  if (layout.line_step == width * layout.pixel_step) return body(pixels);
  for (int64_t end = (pixels.begin / width + 1) * width; pixels.begin < pixels.end; end += width)
    body(Range{std::exchange(pixels.begin, end), std::min(end, pixels.end)});
}

int64_t StageKernel::pixel_unit(int64_t most) const {
  const int64_t width = stage_.result.width;
  // Windows slide along whole lines, or along as much of one as fits.
  if (stage_.kind != Core::dense) return most >= width ? width : 8;
  const int64_t rows = integers_ ? integers_->tile_rows : tile_rows;
  // The rows of AMX's tall tiles are evenly spaced, so it too wants whole lines.
  return rows > tile_rows && !windows_.empty() && most >= width ? width : rows;
}

void StageKernel::run(const Band& band) const {
  if (works_in_place_) return run_in_place(band);
  const int64_t width = stage_.result.width;
  const Range pixels{0, length_of(band.lines) * width};
  if (reads_in_place_) return run_tile(band, pixels, band.channels);
  for_blocks(band.channels, block_channels_, channel_unit_, [&](Range channels) {
    const int64_t most = tile_floats() / round_up(length_of(channels), routines().lanes);
    const int64_t unit = pixel_unit(most);
    for_blocks(pixels, most / unit * unit, unit,
               [&](Range some) { run_tile(band, some, channels); });
  });
}

void StageKernel::run_in_place(const Band& band) const {
  const Range pixels{0, length_of(band.lines) * stage_.result.width};
  if (stage_.kind == Core::dense) {
    return multiply(band, pixels, band.channels, reinterpret_cast<float*>(band.result),
                    offsets_after(result_pixels_, result_.pixel_step, 0).second);
  }
  for_even_runs(pixels, result_, [&](Range run) {
    const Rows to = rows_at(band.result, result_, run.begin, 0);
    stage_.kind == Core::map ? copy(band, run, band.channels, to)
                             : slide(band, run, band.channels, to);
  });
}

void StageKernel::run_tile(const Band& band, Range pixels, Range channels) const {
  const int64_t first_channel = channels.begin - band.channels.begin;
  Rows rows{band.scratch, round_up(length_of(channels), routines().lanes), {}, true};
  if (reads_in_place_) {
    rows = rows_at(band.input, input_, pixels.begin, first_channel);
  } else if (stage_.kind == Core::map) {
    copy(band, pixels, channels, rows);
  } else if (stage_.kind != Core::dense) {
    slide(band, pixels, channels, rows);
  } else if (stage_.levels) {
    multiply_integers(band, pixels, channels, rows);
  } else {
    multiply(band, pixels, channels, band.scratch, {rows.step});
  }
  const auto tile_of = [&](Range some) {
    Tile tile{band.sample, shifted(some, band.lines.begin * stage_.result.width), channels, rows};
    tile.rows.data = static_cast<float*>(rows.data) + (some.begin - pixels.begin) * rows.step;
    return tile;
  };
  steps_.run_passes(band.launch, tile_of(pixels));
  for_even_runs(pixels, result_, [&](Range run) {
    steps_.store(band.launch, tile_of(run), band.sums ? band.sums + channels.begin : nullptr,
                 rows_at(band.result, result_, run.begin, first_channel));
  });
}

/// A map is always the first stage, so its input has even steps.
void StageKernel::copy(const Band& band, Range pixels, Range channels, const Rows& to) const {
  routines().transfer(
      rows_at(band.input, input_, pixels.begin, channels.begin - band.channels.begin), to,
      length_of(pixels), length_of(channels));
}

void StageKernel::slide(const Band& band, Range pixels, Range channels, const Rows& to) const {
  const auto [stride, padding, dilation] = stage_.window;
  WindowLine line{.channels = round_up(length_of(channels), routines().lanes),
                  .rows = stage_.size[0],
                  .taps = stage_.size[1],
                  .row_step = dilation[0] * input_.line_step,
                  .tap_step = dilation[1] * input_.pixel_step,
                  .window_step = stride[1] * input_.pixel_step,
                  .y = {static_cast<float*>(to.data)},
                  .y_step = to.step};
  if (panels_) {
    line.first_column = channels.begin % panels_->width;
    line.filters =
        dense_panels(operand(band.launch, stage_.weights), panels_->depth(), panels_->width)
            .from(0, channels.begin - line.first_column);
    line.y = leading_.destination(band.launch, line.y.data, 0, channels.begin);
  }
  const int64_t width = stage_.result.width;
  const float* first =
      reinterpret_cast<const float*>(band.input) + channels.begin - band.channels.begin;
  int64_t column = pixels.begin % width;
  for (int64_t row = pixels.begin / width; pixels.begin < pixels.end; ++row, column = 0) {
    line.pixels = std::min(width - column, length_of(pixels));
    line.x = first + row * stride[0] * input_.line_step + column * line.window_step;
    (panels_ ? routines().depthwise : routines().max_pool)(line);
    line.y.data += line.pixels * to.step;
    pixels.begin += line.pixels;
  }
}

Range StageKernel::weights_to_fetch(const Band& band, Range pixels, Range channels) const {
  const int64_t all_pixels = length_of(band.lines) * stage_.result.width;
  const int64_t size =
      std::min(block_channels_, band.channels.end - channels.end) * panels_->depth();
  return shifted({size * pixels.begin / all_pixels, size * pixels.end / all_pixels},
                 channels.end * panels_->depth());
}

void StageKernel::multiply(const Band& band, Range pixels, Range channels, float* to,
                           Offsets rows) const {
  const auto [first, windows] =
      offsets_after(windows_, stage_.window.stride[1] * input_.pixel_step, pixels.begin);
  const float* weights = operand(band.launch, stage_.weights);
  const int64_t first_pixel =
      (band.sample * stage_.result.lines + band.lines.begin) * stage_.result.width;
  const Destination result = leading_.destination(
      band.launch, to, first_pixel * stage_.result.channels + channels.begin, channels.begin);
  Multiplication product{.rows = length_of(pixels),
                         .left = reinterpret_cast<const float*>(band.input) + first,
                         .left_rows = windows,
                         .run_length = run_length_,
                         .runs = std::ssize(runs_),
                         .left_runs = {.list = runs_.data()},
                         .right = dense_panels(weights, panels_->depth(), panels_->width),
                         .result = result,
                         .result_rows = rows};
  if (stage_.groups > 1) return multiply_groups(product, band, channels);
  const bool is_padded = !works_in_place_ || result_.is_padded;
  const Range next = weights_to_fetch(band, pixels, channels);
  product.columns = round_up(length_of(channels), is_padded ? routines().lanes : 1);
  product.right = product.right.from(0, channels.begin);
  product.next = weights + next.begin;
  product.next_size = length_of(next);
  routines().multiply(product);
}

/// `all` has the band's first channel, the first group's weights, and the result of `channels`.
void StageKernel::multiply_groups(const Multiplication& all, const Band& band,
                                  Range channels) const {
  const int64_t filters = panels_->filters;
  const int64_t group_size = panels_->panels() / stage_.groups * panels_->panel_size();
  Multiplication one = all;
  one.columns = filters;
  for (int64_t first = channels.begin; first < channels.end; first += filters) {
    const int64_t group = first / filters;
    one.left = all.left + (mixes_channels_ ? group * run_length_ : first - band.channels.begin);
    one.right = all.right.moved(group * group_size);
    one.result = all.result.from(0, first - channels.begin);
    one.next = one.right.data + group_size;
    one.next_size = first + filters < band.channels.end ? group_size : 0;
    routines().multiply(one);
  }
}

void StageKernel::multiply_integers(const Band& band, Range pixels, Range channels,
                                    const Rows& to) const {
  const auto [first, windows] =
      offsets_after(windows_, stage_.window.stride[1] * input_.pixel_step, pixels.begin);
  const auto* weights = static_cast<const int8_t*>(band.launch.inputs[stage_.weights]);
  const Range next = weights_to_fetch(band, pixels, channels);
  integers_->multiply({.rows = length_of(pixels),
                       .columns = to.step,
                       .left = reinterpret_cast<const uint8_t*>(band.input) + first,
                       .left_rows = windows,
                       .run_quads = ceil_div(run_length_, 4),
                       .runs = std::ssize(runs_),
                       .left_runs = {.list = runs_.data()},
                       .right = weights + channels.begin * panels_->depth(),
                       .width = panels_->width,
                       .short_products = short_products_,
                       .start = starts_.data() + channels.begin,
                       .scale = leading_.scale.data() + channels.begin,
                       .bias = leading_.bias.data() + channels.begin,
                       .result = static_cast<float*>(to.data),
                       .result_step = to.step,
                       .next = weights + next.begin,
                       .next_size = length_of(next)});
}

}  // namespace convoy::detail::cpu
