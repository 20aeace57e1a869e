// Makers of cases that the property tests also draw from.
#pragma once

#include "ops/cases/case.hpp"

namespace convoy::test {

Case conv_case(const std::string& name, const Shape& x, int64_t filters, Pair kernel,
               const ConvOptions& options);
Case max_pool_case(const std::string& name, const Input& x, Pair window,
                   const PoolOptions& options);

enum class MapKind : uint8_t { none, bias, batch_norm, running_norm };
enum class ActivationKind : uint8_t { none, relu, gelu };
/// A map, an activation and pooling in a row, which the back ends fuse.
Case chain_case(const std::string& name, const Shape& x, MapKind map, ActivationKind activation,
                Pair window, const PoolOptions& options = {});

Case pad_case(const std::string& name, const Shape& shape, const Padding& padding, Border border);
Case avg_pool_case(const std::string& name, const Shape& shape, Pair window,
                   const PoolOptions& options);
Case resize_case(const std::string& name, const Shape& shape, Pair size,
                 const ResizeOptions& options);
Case response_norm_case(const std::string& name, const Shape& shape,
                        const ResponseNormOptions& options);

std::string torch_pair(Pair pair);
std::string torch_pad(const std::string& x, const Padding& padding, Border border);

}  // namespace convoy::test
