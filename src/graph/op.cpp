#include "graph/op.hpp"

#include "base/errors.hpp"

namespace convoy::detail {

void require_operand_count(size_t given, size_t taken) {
  if (given != taken) fail<ShapeError>("takes {} operands, but was given {}", taken, given);
}

void no_gradient(std::string_view name) { fail("{} has no gradient", name); }

std::string to_string(const Op& op) {
  return fmt::format("{}{}", op.name(), to_string(op.attributes()));
}

}  // namespace convoy::detail
