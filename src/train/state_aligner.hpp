#pragma once

#include <functional>

#include "convoy/communicator.hpp"
#include "convoy/module.hpp"

namespace convoy::detail {

/// Makes a function that gives every rank the state of rank 0's module.
std::function<void()> make_state_aligner(const nn::Module& module, const Communicator& ranks);

}  // namespace convoy::detail
