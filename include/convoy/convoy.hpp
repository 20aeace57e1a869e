// All of Convoy's C++ API.
#pragma once

#include "convoy/communicator.hpp"
#include "convoy/compile.hpp"
#include "convoy/error.hpp"
#include "convoy/files.hpp"
#include "convoy/fit.hpp"
#include "convoy/layers.hpp"
#include "convoy/model.hpp"
#include "convoy/ops.hpp"
#include "convoy/optim.hpp"
#include "convoy/train.hpp"
