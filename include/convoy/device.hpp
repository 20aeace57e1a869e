#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// Where tensors live and operators run.
struct Device {
  enum class Kind : uint8_t { cpu, cuda };
  Kind kind = Kind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  /// The first GPU if one can be used, and otherwise the CPU.
  static Device best();
  /// Reads "auto", "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  /// Whether this build, on this machine, can use the device.
  [[nodiscard]] bool available() const;
  /// Waits until the device has done all the work given to it.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;
};

std::string to_string(Device device);

/// Sets how many threads the CPU's kernels use.
void set_threads(int count);

}  // namespace convoy
