#include "cpu/machine.hpp"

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

namespace {

constexpr std::array<std::string_view, 4> set_names{"portable", "avx2", "avx_vnni", "avx512"};

InstructionSet widest_present() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f")) return InstructionSet::avx512;
    return __builtin_cpu_supports("avxvnni") ? InstructionSet::avx_vnni : InstructionSet::avx2;
  }
#endif
  return InstructionSet::portable;
}

InstructionSet widest_allowed() {
  const char* limit = std::getenv("CONVOY_MAX_CPU_ISA");
  if (!limit || !*limit) return InstructionSet::avx512;
  const auto* found = std::ranges::find(set_names, limit);
  if (found == set_names.end()) {
    fail<UsageError>("CONVOY_MAX_CPU_ISA must be one of {}, not '{}'", fmt::join(set_names, ", "),
                     limit);
  }
  return static_cast<InstructionSet>(found - set_names.begin());
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(widest_present(), widest_allowed());
  return chosen;
}

std::string_view name_of(InstructionSet set) { return set_names.at(static_cast<size_t>(set)); }

const Routines& routines() {
  static const Routines chosen = [] {
#ifdef __x86_64__
    if (instruction_set() == InstructionSet::avx512) return avx512::make_routines();
    if (instruction_set() >= InstructionSet::avx2) return avx2::make_routines();
#endif
    return portable::make_routines();
  }();
  return chosen;
}

// A processor with AVX-512 may have either kind of VNNI, both, or none.
const IntegerRoutines& integer_routines() {
  static const IntegerRoutines chosen = [] {
#ifdef __x86_64__
    if (instruction_set() == InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni"))
      return avx512_vnni::make_integer_routines();
    if (instruction_set() >= InstructionSet::avx_vnni && __builtin_cpu_supports("avxvnni"))
      return avx_vnni::make_integer_routines();
    if (instruction_set() >= InstructionSet::avx2) return avx2::make_integer_routines();
#endif
    return portable::make_integer_routines();
  }();
  return chosen;
}

}  // namespace convoy::detail::cpu
