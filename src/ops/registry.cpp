#include "ops/registry.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/pooling.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

/// The names and attributes of these operators are part of the model format. None holds a batch
/// or picture size, and each has a shape rule that checks everything.
using StoredOps = Join<ForEachUnaryFormula<Unary>, BinaryOps, LinearOps,
                       OpList<Convert, Reshape, Sum, Mean, Conv2d, MaxPool, BatchNorm>>;

struct Maker {
  std::string_view name;
  Op (*make)(const Attributes&);
};

template <class Definition>
Op make(const Attributes& attributes) {
  return read_attributes<Definition>(attributes);
}

template <class... Definitions>
constexpr std::array<Maker, sizeof...(Definitions)> makers_of(OpList<Definitions...>) {
  return {Maker{Definitions::name, make<Definitions>}...};
}

const Maker* find_maker(std::string_view name) {
  static constexpr std::array makers = makers_of(StoredOps{});
  const auto* found = std::ranges::find(makers, name, &Maker::name);
  return found == makers.end() ? nullptr : found;
}

}  // namespace

Op make_stored_op(std::string_view name, const Attributes& attributes) {
  const Maker* maker = find_maker(name);
  if (!maker) fail("the operator '{}' is unknown to this version of Convoy", name);
  return maker->make(attributes);
}

bool can_be_stored(std::string_view name) { return find_maker(name) != nullptr; }

}  // namespace convoy::detail
