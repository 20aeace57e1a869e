// What a file may ask for. Each is far above real use, and docs/formats.md states them all.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/errors.hpp"

namespace convoy::detail::limits {

struct Limit {
  int64_t most;
  std::string_view of_what;

  /// The caller adds the file's name.
  [[nodiscard]] std::string excess() const {
    return fmt::format("it has more than {} {}", most, of_what);
  }
  void require(auto count) const {
    if (std::cmp_greater(count, most)) throw Error(excess());
  }
};

inline constexpr int64_t picture_side = 1 << 20;
inline constexpr int64_t picture_pixels = 1 << 29;
/// Of the size that a model brings pictures to.
inline constexpr int64_t frame_side = 1 << 15;
inline constexpr int64_t frame_pixels = 1 << 26;

inline constexpr Limit model_header{64 << 20, "bytes of header"};
inline constexpr Limit array_header{1 << 20, "bytes of header"};
inline constexpr Limit tensors{20'000, "tensors"};
inline constexpr Limit nodes{100'000, "nodes"};
inline constexpr Limit outputs{1 << 20, "classes, numbers or channels in its result"};
inline constexpr Limit code_length{1024, "numbers in its code"};
inline constexpr Limit nesting{16, "levels of nesting"};
inline constexpr Limit recipe_bytes{4 << 20, "bytes"};
inline constexpr Limit layers{10'000, "layers, with their repeats"};

}  // namespace convoy::detail::limits
