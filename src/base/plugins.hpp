// Plug-ins lie beside the library, and are never unloaded.
#pragma once

#include <string_view>

namespace convoy::detail {

enum class Symbols : bool { hidden, shared };

/// Throws unless the build has the plug-in. `feature` is its name for people, such as "CUDA".
void require_plugin(std::string_view feature);
/// Loads it, and gives the address of its entry point.
void* load_plugin(std::string_view feature, const char* entry_point,
                  Symbols symbols = Symbols::hidden);

}  // namespace convoy::detail
