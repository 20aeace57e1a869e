// The operators, as functions. docs/operators.md has a line for each.
#pragma once

#include "convoy/ops/activations.hpp"
#include "convoy/ops/arrays.hpp"
#include "convoy/ops/channels.hpp"
#include "convoy/ops/convolution.hpp"
#include "convoy/ops/encoding.hpp"
#include "convoy/ops/losses.hpp"
#include "convoy/ops/normalization.hpp"
#include "convoy/ops/random.hpp"
#include "convoy/ops/spatial.hpp"
