// The networks that Convoy knows by name.
#pragma once

#include <memory>
#include <string_view>
#include <vector>
#include "convoy/module.hpp"

namespace convoy::detail {

struct Architecture;

std::vector<std::string_view> network_names();

/// The backbone of that name, or of the named weights. Null for any other network.
const Architecture* backbone_called(std::string_view name);

struct NetworkOptions {
  /// For a network that enlarges pictures, and for an autoencoder.
  int64_t scale = 2, code = 32;
  /// Whether it gets noise channels to paint with. A backbone gets none.
  bool has_noise = false;
};

/// A named network never changes between releases. Throws for an unknown name.
CONVOY_EXPORT std::unique_ptr<nn::Module> make_named_network(std::string_view name, int64_t outputs,
                                                             const NetworkOptions& options = {});

}  // namespace convoy::detail
