// What this process may use of its machine: instructions, cores, memory and threads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace convoy::detail::cpu {

enum class InstructionSet : uint8_t { portable, avx2, avx_vnni, avx512, amx };

/// The widest that the processor has and that CONVOY_MAX_CPU_ISA allows.
InstructionSet instruction_set();
std::string_view name_of(InstructionSet set);

/// How many cores' time this process's control groups allow, if they set a limit. It is rounded
/// down, but to at least 1: a thread that is throttled holds up all the others.
std::optional<int> cores_in_quota(const std::filesystem::path& root = "/");

/// The machine's bytes, or fewer if a control group or `ulimit -v` says so.
int64_t usable_memory();

// A forked child has none of its parent's threads, but libgomp would wait for them for ever. So
// they are ended before each fork, and both sides start new ones when they next need them.

/// Whether the calling thread may have come through a fork that Convoy was loaded too late to
/// prepare for. It must then work alone.
bool may_have_lost_threads();

}  // namespace convoy::detail::cpu
