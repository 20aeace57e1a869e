// Whether a training step fits its device, and what batch would.
#include "train/loop.hpp"

#include <bit>

#include "base/errors.hpp"
#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

std::string in_units(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? fmt::format("{:.0f} MiB", mebibytes)
                          : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

/// The weights, the optimizer's state and the data are on the device already. The ranks on one
/// machine share its memory.
int64_t room_for_arena(const TracedFunction& step, const Communicator& ranks) {
  int64_t room = backend_of(step.device).memory_bytes();
  if (step.device != Device::cpu()) return room;
  room /= std::ssize(neighbours_of(ranks));
  for (const Tensor& tensor : step.captured) room -= type_of(tensor).bytes();
  return std::max<int64_t>(room, 0);
}

}  // namespace

void require_room(const Plan& plan, const TracedFunction& step, int64_t batch,
                  const Communicator& ranks) {
  const int64_t room = room_for_arena(step, ranks);
  if (plan.arena_bytes() <= room) return;
  // A fifth is left for what does not shrink with the batch, such as the weights' gradients.
  const double fitting = 0.8 * static_cast<double>(batch) * static_cast<double>(room) /
                         static_cast<double>(plan.arena_bytes());
  fail<MemoryError>(
      "a step on a batch of {} needs {}, and {} has {}; {}", batch, in_units(plan.arena_bytes()),
      plan.device() == Device::cpu() ? "this process" : "the GPU", in_units(room),
      fitting < 1
          ? "no batch would fit, so it takes a smaller size or network"
          : fmt::format("a batch of {} would fit", std::bit_floor(static_cast<uint64_t>(fitting))));
}

std::unique_ptr<Program> plan_within_memory(const TracedFunction& step,
                                            const CompileOptions& options, int64_t batch) {
  std::unique_ptr<Program> program;
  try {
    program = std::make_unique<Program>(step, plan_options(options, true));
  } catch (const MemoryError&) {
    // Timing the kernels takes memory for their operands.
    program = std::make_unique<Program>(step, plan_options(options, false));
  }
  require_room(program->plan(), step, batch, options.ranks);
  return program;
}

}  // namespace convoy::detail
