#pragma once

#include "kernels/assignment.hpp"
#include "kernels/mosaic.hpp"
