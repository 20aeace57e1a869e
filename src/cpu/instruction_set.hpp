#pragma once

#include <cstdint>
#include <string_view>

namespace convoy::detail::cpu {

enum class InstructionSet : uint8_t { portable, avx2, avx512 };

/// The widest that the processor has and that CONVOY_MAX_CPU_ISA allows.
InstructionSet instruction_set();
std::string_view name_of(InstructionSet set);

}  // namespace convoy::detail::cpu
