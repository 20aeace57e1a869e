// The numbers in an ONNX array.
#pragma once

#include <string>
#include <vector>

#include "onnx/file.hpp"

namespace convoy::detail::onnx::importing {

/// 0 for a type that Convoy does not read, such as strings.
size_t element_bytes(ElementType type);
bool is_floating(ElementType type);
bool is_integer(ElementType type);
/// The type that onnx.proto gives this number, or `undefined`.
ElementType element_type_numbered(int64_t number);
/// "float32"
std::string element_name(ElementType type);

/// Throws for a type that Convoy does not read.
std::vector<double> numbers_of(const Array& array);
/// The type is one that Convoy reads and, if it is of integers, holds these numbers.
Array array_from(ElementType type, const Shape& shape, const std::vector<double>& numbers);

/// The shortest decimal that rounds to this float, and so most likely what its author wrote: ten
/// times 0.7f is just under 7.
double as_written(float number);

}  // namespace convoy::detail::onnx::importing
