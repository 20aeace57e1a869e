#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "convoy/module.hpp"

namespace convoy::detail {

std::vector<std::string_view> network_names();

/// A named network never changes between releases. Throws for an unknown name. `scale` is for
/// those that enlarge pictures.
std::unique_ptr<nn::Module> make_named_network(std::string_view name, int64_t outputs,
                                               int64_t scale = 2);

}  // namespace convoy::detail
