#pragma once

#include <map>
#include <string_view>

#include "term.hpp"

namespace convoy::elixir {

/// What Elixir can ask for, by name. Each takes the list of its arguments.
using Calls = std::map<std::string_view, Term (*)(const Term& arguments)>;

Calls matrix_calls();
Calls network_calls();

}  // namespace convoy::elixir
