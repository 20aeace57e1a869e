#include "onnx/elements.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "graph/portable.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail::onnx::importing {
namespace {

template <class Stored>
double load_element(const char* bytes) {
  Stored element{};
  std::memcpy(&element, bytes, sizeof(Stored));
  return static_cast<double>(element);
}

template <class Stored>
void store_element(char* bytes, double number) {
  const auto element = static_cast<Stored>(number);
  std::memcpy(bytes, &element, sizeof(Stored));
}

/// A sign, five bits of exponent and ten of fraction.
double load_float16(const char* bytes) {
  const auto bits = static_cast<int>(load_element<uint16_t>(bytes));
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

struct ElementFormat {
  ElementType type;
  std::string_view name;
  size_t bytes;
  double (*load)(const char*);
  void (*store)(char*, double);
};

constexpr std::array<ElementFormat, 11> element_formats{{
    {ElementType::f32, "float32", 4, load_element<float>, store_element<float>},
    {ElementType::f64, "float64", 8, load_element<double>, store_element<double>},
    {ElementType::f16, "float16", 2, load_float16, store_element<_Float16>},
    {ElementType::bf16, "bfloat16", 2, load_element<BFloat16>, store_element<BFloat16>},
    {ElementType::u8, "uint8", 1, load_element<uint8_t>, store_element<uint8_t>},
    {ElementType::i8, "int8", 1, load_element<int8_t>, store_element<int8_t>},
    {ElementType::u16, "uint16", 2, load_element<uint16_t>, store_element<uint16_t>},
    {ElementType::i16, "int16", 2, load_element<int16_t>, store_element<int16_t>},
    {ElementType::i32, "int32", 4, load_element<int32_t>, store_element<int32_t>},
    {ElementType::i64, "int64", 8, load_element<int64_t>, store_element<int64_t>},
    {ElementType::boolean, "bool", 1, load_element<uint8_t>, store_element<uint8_t>},
}};

const ElementFormat* format_of(ElementType type) {
  const auto* found = std::ranges::find(element_formats, type, &ElementFormat::type);
  return found == element_formats.end() ? nullptr : found;
}

}  // namespace

size_t element_bytes(ElementType type) { return format_of(type) ? format_of(type)->bytes : 0; }

bool is_floating(ElementType type) {
  return type == ElementType::f32 || type == ElementType::f64 || type == ElementType::f16 ||
         type == ElementType::bf16;
}

bool is_integer(ElementType type) {
  return format_of(type) != nullptr && !is_floating(type) && type != ElementType::boolean;
}

ElementType element_type_numbered(int64_t number) {
  const bool fits = number > 0 && number <= std::numeric_limits<uint8_t>::max();
  return fits ? static_cast<ElementType>(number) : ElementType::undefined;
}

std::string element_name(ElementType type) {
  if (const ElementFormat* format = format_of(type)) return std::string(format->name);
  switch (const int number = static_cast<int>(type)) {
    case 0: return "a sequence or the like";
    case 8: return "string";
    case 12: return "uint32";
    case 13: return "uint64";
    default: return fmt::format("element type {}", number);
  }
}

std::vector<double> numbers_of(const Array& array) {
  const ElementFormat* format = format_of(array.type);
  if (!format) fail("{} is not supported", element_name(array.type));
  std::vector<double> numbers(array.bytes.size() / format->bytes);
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = format->load(array.bytes.data() + i * format->bytes);
  array.bytes.page_out();
  return numbers;
}

Array array_from(ElementType type, const Shape& shape, const std::vector<double>& numbers) {
  const ElementFormat* format = format_of(type);
  std::string bytes(numbers.size() * format->bytes, '\0');
  for (size_t i = 0; i < numbers.size(); ++i) format->store(&bytes[i * format->bytes], numbers[i]);
  return {type, shape, std::move(bytes)};
}

double as_written(float number) {
  const std::string text = fmt::format("{}", number);
  double written = number;
  std::from_chars(text.data(), text.data() + text.size(), written);
  return written;
}

}  // namespace convoy::detail::onnx::importing
