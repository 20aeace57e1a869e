// Interprets a pointwise program a tile at a time. Each instruction is a vectorized loop over
// buffers that stay in the first cache. What no pixel changes is computed once for many tiles.
#include "ops/pointwise.hpp"

#include "cpu/kernels.hpp"
#include "cpu/routines.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail::cpu {
namespace {

/// Such a value has a number for each row of a tile. Any other has one for each element.
bool is_by_row(Variation varies) { return varies.pixels && !varies.channels; }

/// Some rows of one sample, and some of their channels: all of them, unless there is one row.
struct Tile {
  int64_t sample, pixel, rows, channel, width;

  [[nodiscard]] int64_t size() const { return rows * width; }
};

/// How the work is cut up. It follows from the program alone, and so do the sums' roundings.
struct Schedule {
  static constexpr int64_t usual_floats = 512;

  explicit Schedule(const KernelRequest& request)
      : program(*request.op.as<Pointwise>()),
        operands(request.inputs),
        results(request.outputs),
        slots(program.instructions.size()) {
    const int64_t cuts = program.sums_rows() ? 1 : ceil_div(program.channels, usual_floats);
    width = cuts == 1 ? program.channels : round_up(ceil_div(program.channels, cuts), 16);
    chunks = ceil_div(program.channels, width);
    rows = std::clamp<int64_t>(chunks > 1 ? 1 : usual_floats / width, 1, program.pixels);
    rows_in_part = 64 * rows;
    parts = ceil_div(program.pixels, rows_in_part);
    for (const Instruction& step : program.instructions) loops.push_back(routines().loop_for(step));
    assign_slots();
    int done = 0;
    for (const Instruction& step : program.instructions) {
      const bool is_load = step.kind == Instruction::Kind::load;
      if (is_load && step.varies.is_full() && step.stride == 1 && operands[step.index].is_native())
        streamed.push_back(step.index);
      progress.push_back(done += step.varies.pixels && !is_load ? 1 : 0);
    }
    for (int& share : progress) share = share * whole / std::max(done, 1);
  }

  /// The partial sums of one result: a row of channels for each part of each sample.
  [[nodiscard]] int64_t table_floats() const { return program.samples * parts * program.channels; }

  Pointwise program;
  Types operands, results;
  int64_t width, chunks, rows, rows_in_part, parts;
  std::vector<ElementLoop> loops;
  ElementLoop add = routines().loop_for({Instruction::Kind::binary, place_of<Add>(BinaryOps{})});
  /// The buffer of each instruction.
  std::vector<int> slots;
  int slot_count = 0;
  /// The operands that are read from end to end.
  std::vector<size_t> streamed;
  /// How much of a tile's arithmetic comes before each instruction, out of `whole`.
  std::vector<int> progress{0};
  static constexpr int whole = 256;

 private:
  void assign_slots() {
    const std::vector<Instruction>& steps = program.instructions;
    std::vector<size_t> last_use(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      for (const int operand : {steps[i].a, steps[i].b}) {
        if (operand >= 0) last_use[operand] = i;
      }
    }
    for (const Pointwise::Result& result : program.results) last_use[result.value] = steps.size();
    std::vector<int> unused;
    for (size_t i = 0; i < steps.size(); ++i) {
      const bool reuses = steps[i].varies.pixels && !unused.empty();
      slots[i] = reuses ? unused.back() : slot_count++;
      if (reuses) unused.pop_back();
      for (size_t before = 0; before < i; ++before) {
        if (steps[before].varies.pixels && last_use[before] == i) unused.push_back(slots[before]);
      }
    }
  }
};

/// One thread's buffers.
class Interpreter {
 public:
  Interpreter(const Schedule& schedule, const Launch& launch)
      : schedule_(schedule),
        program_(schedule.program),
        launch_(launch),
        lines_(ceil_div(schedule.rows * schedule.width, std::tuple_size_v<decltype(Line::floats)>)),
        memory_(lines_ * (schedule.slot_count + 1 + program_.results.size())),
        values_(program_.instructions.size()) {}

  void run_part(int64_t sample, int64_t part, int64_t chunk) {
    const int64_t channel = chunk * schedule_.width;
    Tile tile{sample, part * schedule_.rows_in_part, schedule_.rows, channel,
              std::min(schedule_.width, program_.channels - channel)};
    const Tile whole = tile;
    compute(tile, false);
    const int64_t end = std::min(tile.pixel + schedule_.rows_in_part, program_.pixels);
    for (; tile.pixel < end; tile.pixel += tile.rows) {
      tile.rows = std::min(tile.rows, end - tile.pixel);
      compute(tile, true);
      // The first result goes last, since it may take an operand's place.
      for (size_t i = program_.results.size(); i-- > 0;) deliver(i, tile);
    }
    auto* table = static_cast<float*>(launch_.workspace);
    for (size_t i = 0; i < program_.results.size(); ++i) {
      if (!program_.results[i].is_sum()) continue;
      fold_rows(sums_of(i), whole,
                table + (sample * schedule_.parts + part) * program_.channels + channel);
      table += schedule_.table_floats();
    }
  }

 private:
  struct alignas(64) Line {
    std::array<float, 16> floats;
  };

  float* buffer(size_t slot) { return reinterpret_cast<float*>(&memory_[slot * lines_]); }
  float* sums_of(size_t result) { return buffer(schedule_.slot_count + 1 + result); }

  /// Where a tile begins in a tensor that varies so.
  [[nodiscard]] int64_t offset_of(const Tile& tile, Variation varies) const {
    int64_t offset = varies.samples ? tile.sample : 0;
    if (varies.pixels) offset = offset * program_.pixels + tile.pixel;
    return varies.channels ? offset * program_.channels + tile.channel : offset;
  }

  /// Where a row of a tile begins in an embedded tensor.
  [[nodiscard]] int64_t offset_of(const Tile& tile, int64_t row, const TensorType& type) const {
    return (tile.sample * program_.pixels + tile.pixel + row) * type.pitch() + tile.channel;
  }

  /// A value with a number for each element. Only one at a time may need spreading.
  const float* elements_of(int value, const Tile& tile) {
    if (!is_by_row(program_.instructions[value].varies)) return values_[value];
    float* spread = buffer(schedule_.slot_count);
    routines().spread_rows(values_[value], tile.rows, tile.width, spread);
    return spread;
  }

  /// Finds where the next tile begins in each dense tensor that the program reads or writes whole.
  void look_past(const Tile& tile) {
    ahead_.clear();
    if (tile.pixel + tile.rows >= program_.pixels) return;
    const int64_t offset = offset_of(tile, Variation::full()) + tile.rows * program_.channels;
    for (const size_t operand : schedule_.streamed)
      ahead_.push_back(static_cast<const float*>(launch_.inputs[operand]) + offset);
    for (size_t i = 0; i < program_.results.size(); ++i) {
      if (program_.results[i].kept.is_full() && schedule_.results[i].is_native())
        ahead_.push_back(static_cast<const float*>(launch_.outputs[i]) + offset);
    }
  }

  /// Each instruction asks for a share of the next tile, or memory would idle during arithmetic.
  void prefetch_share(const Tile& tile, int from, int to) const {
    constexpr int64_t line = std::tuple_size_v<decltype(Line::floats)>;
    const int64_t lines = ceil_div(tile.size(), line);
    for (const float* next : ahead_) {
      for (int64_t i = lines * from / Schedule::whole; i < lines * to / Schedule::whole; ++i)
        __builtin_prefetch(next + i * line, 0, 2);
    }
  }

  void compute(const Tile& tile, bool by_pixel) {
    if (by_pixel) look_past(tile);
    for (size_t i = 0; i < values_.size(); ++i) {
      const Instruction& step = program_.instructions[i];
      if (step.varies.pixels != by_pixel) continue;
      if (by_pixel) prefetch_share(tile, schedule_.progress[i], schedule_.progress[i + 1]);
      float* y = buffer(schedule_.slots[i]);
      values_[i] = y;
      if (step.kind == Instruction::Kind::load) {
        values_[i] = load(step, tile, y);
      } else if (step.kind == Instruction::Kind::row_sum) {
        routines().sum_rows(elements_of(step.a, tile), tile.rows, tile.width,
                            static_cast<float>(step.parameters[0]), y);
      } else if (is_by_row(step.varies)) {
        schedule_.loops[i](step, values_[step.a], values_[std::max(step.b, 0)], y, tile.rows);
      } else {
        const float* b = step.b < 0 ? nullptr : elements_of(step.b, tile);
        schedule_.loops[i](step, elements_of(step.a, tile), b, y, tile.size());
      }
    }
  }

  const float* load(const Instruction& step, const Tile& tile, float* y) const {
    const Variation varies = step.varies;
    const auto* x = static_cast<const float*>(launch_.inputs[step.index]);
    if (const TensorType& type = schedule_.operands[step.index]; !type.is_native()) {
      for (int64_t row = 0; row < tile.rows; ++row)
        std::copy_n(x + offset_of(tile, row, type), tile.width, y + row * tile.width);
      return y;
    }
    x += offset_of(tile, varies) * step.stride + step.offset;
    if (varies.pixels && step.stride == 1) return x;
    const int64_t count =
        varies.pixels ? tile.rows * (varies.channels ? tile.width : 1) : tile.width;
    const int64_t stride = varies.pixels || varies.channels ? step.stride : 0;
    for (int64_t i = 0; i < count; ++i) y[i] = x[i * stride];
    for (int64_t row = 1; row < tile.rows && !varies.pixels; ++row)
      std::copy_n(y, tile.width, y + row * tile.width);
    return y;
  }

  void deliver(size_t place, const Tile& tile) {
    const Pointwise::Result& result = program_.results[place];
    if (result.is_sum()) {
      float* sums = sums_of(place);
      return schedule_.add({}, sums, elements_of(result.value, tile), sums, tile.size());
    }
    auto* y = static_cast<float*>(launch_.outputs[place]);
    const bool is_full = result.kept.channels;
    const float* values = is_full ? elements_of(result.value, tile) : values_[result.value];
    if (const TensorType& type = schedule_.results[place]; !type.is_native()) {
      for (int64_t row = 0; row < tile.rows; ++row)
        std::copy_n(values + row * tile.width, tile.width, y + offset_of(tile, row, type));
      return;
    }
    memmove(y + offset_of(tile, result.kept), values,
            (is_full ? tile.size() : tile.rows) * sizeof(float));
  }

  /// Leaves the sums at zero, for the next part.
  static void fold_rows(float* sums, const Tile& tile, float* to) {
    for (int64_t c = 0; c < tile.width; ++c) {
      double sum = 0;
      for (int64_t row = 0; row < tile.rows; ++row)
        sum += std::exchange(sums[row * tile.width + c], 0);
      to[c] = static_cast<float>(sum);
    }
  }

  const Schedule& schedule_;
  const Pointwise& program_;
  const Launch& launch_;
  /// In each buffer.
  size_t lines_;
  std::vector<Line> memory_;
  std::vector<const float*> values_, ahead_;
};

void add_up_parts(const Schedule& schedule, const Pointwise::Result& result, const float* table,
                  float* y) {
  const int64_t groups = result.kept.samples ? schedule.program.samples : 1;
  const int64_t columns = result.kept.channels ? schedule.program.channels : 1;
  const int64_t rows = schedule.table_floats() / groups / columns;
  std::vector<double> sums(columns);
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t row = 0; row < rows; ++row) {
      for (double& sum : sums) sum += *table++;
    }
    for (double& sum : sums) *y++ = static_cast<float>(std::exchange(sum, 0) * result.scale);
  }
}

void run_program(const Schedule& schedule, const Launch& launch) {
  const Pointwise& program = schedule.program;
  const int64_t in_sample = schedule.parts * schedule.chunks;
  const int64_t cost = std::min(schedule.rows_in_part, program.pixels) * schedule.width *
                       std::ssize(program.instructions);
  parallel_for(program.samples * in_sample, cost, [&](int64_t begin, int64_t end) {
    Interpreter interpreter(schedule, launch);
    for (int64_t i = begin; i < end; ++i)
      interpreter.run_part(i / in_sample, i % in_sample / schedule.chunks, i % schedule.chunks);
  });
  const auto* table = static_cast<const float*>(launch.workspace);
  for (size_t i = 0; i < program.results.size(); ++i) {
    if (!program.results[i].is_sum()) continue;
    add_up_parts(schedule, program.results[i], table, static_cast<float*>(launch.outputs[i]));
    table += schedule.table_floats();
  }
}

}  // namespace

void add_pointwise_kernel(KernelTable& table) {
  table.add_fast(Pointwise::name, [](const KernelRequest& request) {
    const Pointwise& program = *request.op.as<Pointwise>();
    const Schedule schedule(request);
    const int64_t sums = std::ranges::count_if(program.results, &Pointwise::Result::is_sum);
    return Kernel{"interpreted", sums * schedule.table_floats() * int64_t{sizeof(float)},
                  std::bind_front(run_program, schedule), program.reusable()};
  });
}

}  // namespace convoy::detail::cpu
