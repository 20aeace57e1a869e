// NVRTC has no standard library. This stands for it, and for the host's headers, as far as the
// formulas and packs need them.
#pragma once

using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;

#ifdef CONVOY_COARSE
#define expf __expf
#endif

namespace std {

using ::erf, ::erfc, ::exp, ::expm1, ::fabs, ::floor, ::fmod, ::isnan, ::log, ::log1p, ::pow,
    ::sqrt, ::tanh;

struct string_view {
  constexpr string_view(const char*) {}
};

template <class T>
struct type_identity {
  using type = T;
};
template <class T, T Value>
struct integral_constant {};

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;

template <bool Condition, class A, class B>
struct conditional : type_identity<A> {};
template <class A, class B>
struct conditional<false, A, B> : type_identity<B> {};
template <bool Condition, class A, class B>
using conditional_t = typename conditional<Condition, A, B>::type;

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}

// Only the host calls these.
template <class T>
T clamp(T value, T least, T most);
int bit_width(uint32_t value);

}  // namespace std

namespace convoy::detail {

enum class DType { f32, bf16 };
enum class Precision { full };
class Backward;
class Tensor;
struct TensorType;

template <class... Definitions>
struct OpList {};

}  // namespace convoy::detail
