#include "cpu/machine.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/errors.hpp"
#include "cpu/routines.hpp"

namespace convoy::detail::cpu {

namespace portable {
Routines make_routines();
IntegerRoutines make_integer_routines();
}  // namespace portable
namespace avx2 {
Routines make_routines();
IntegerRoutines make_integer_routines();
}  // namespace avx2
namespace avx_vnni {
IntegerRoutines make_integer_routines();
}
namespace avx512 {
Routines make_routines();
}
namespace avx512_vnni {
IntegerRoutines make_integer_routines();
}
namespace amx {
IntegerRoutines make_integer_routines();
bool gains_on(int64_t runs, int64_t run_quads);
}  // namespace amx

namespace {

constexpr std::array<std::string_view, 5> set_names{"portable", "avx2", "avx_vnni", "avx512",
                                                    "amx"};

InstructionSet widest_present() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f"))
      return __builtin_cpu_supports("amx-int8") ? InstructionSet::amx : InstructionSet::avx512;
    return __builtin_cpu_supports("avxvnni") ? InstructionSet::avx_vnni : InstructionSet::avx2;
  }
#endif
  return InstructionSet::portable;
}

InstructionSet widest_allowed() {
  const char* limit = std::getenv("CONVOY_MAX_CPU_ISA");
  if (!limit || !*limit) return InstructionSet::amx;
  const auto* found = std::ranges::find(set_names, limit);
  if (found == set_names.end()) {
    fail<UsageError>("CONVOY_MAX_CPU_ISA must be one of {}, not '{}'", fmt::join(set_names, ", "),
                     limit);
  }
  return static_cast<InstructionSet>(found - set_names.begin());
}

// A processor with AVX-512 may have either kind of VNNI, both, or none.
IntegerRoutines widest_integer_routines() {
#ifdef __x86_64__
  if (instruction_set() >= InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni"))
    return avx512_vnni::make_integer_routines();
  if (instruction_set() >= InstructionSet::avx_vnni && __builtin_cpu_supports("avxvnni"))
    return avx_vnni::make_integer_routines();
  if (instruction_set() >= InstructionSet::avx2) return avx2::make_integer_routines();
#endif
  return portable::make_integer_routines();
}

#ifdef __x86_64__
/// Linux gives a process AMX's registers only on request, since they enlarge the frames of its
/// signals. So the first quantized model asks. It is refused where a signal's stack is too small.
bool may_use_tiles() {
  constexpr int request_permission = 0x1023, tile_data = 18;
  static const bool is_granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return is_granted;
}
#endif

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(widest_present(), widest_allowed());
  return chosen;
}

std::string_view name_of(InstructionSet set) { return set_names.at(static_cast<size_t>(set)); }

const Routines& routines() {
  static const Routines chosen = [] {
#ifdef __x86_64__
    if (instruction_set() >= InstructionSet::avx512) return avx512::make_routines();
    if (instruction_set() >= InstructionSet::avx2) return avx2::make_routines();
#endif
    return portable::make_routines();
  }();
  return chosen;
}

const IntegerRoutines& integer_routines([[maybe_unused]] int64_t runs,
                                        [[maybe_unused]] int64_t run_length) {
#ifdef __x86_64__
  if (instruction_set() == InstructionSet::amx && amx::gains_on(runs, (run_length + 3) / 4) &&
      may_use_tiles()) {
    static const IntegerRoutines on_tiles = amx::make_integer_routines();
    return on_tiles;
  }
#endif
  static const IntegerRoutines on_vectors = widest_integer_routines();
  return on_vectors;
}

}  // namespace convoy::detail::cpu
