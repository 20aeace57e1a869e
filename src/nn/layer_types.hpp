// The types of layer that a recipe may name, and the keys of each.
#pragma once

#include <memory>

#include "convoy/module.hpp"
#include "graph/attributes.hpp"

namespace convoy::detail {

std::vector<std::string_view> layer_type_names();

/// Throws an AttributeError for an unknown type. `outputs` is the size of a layer that states none.
std::unique_ptr<nn::Module> read_layer(std::string_view type, AttributeReader& read,
                                       int64_t outputs);

using JoinFunction = Tensor (*)(const Tensor&, const Tensor&);

/// The function of a type that joins two results, and null for any other type.
JoinFunction join_of(std::string_view type);

}  // namespace convoy::detail
