// The named networks that make pictures, of `outputs` channels.
#pragma once

#include "zoo/networks.hpp"

namespace convoy::detail {

std::unique_ptr<nn::Module> make_espcn(int64_t outputs, const NetworkOptions& options);
/// Residual blocks without norms, at the input's size (Lim et al., 2017).
std::unique_ptr<nn::Module> make_edsr(int64_t outputs, const NetworkOptions& options);
/// For pictures whose sides are multiples of 8.
std::unique_ptr<nn::Module> make_unet(int64_t outputs, const NetworkOptions& options);
/// It keeps to the picture size of its first call.
std::unique_ptr<nn::Module> make_autoencoder(int64_t outputs, const NetworkOptions& options);

}  // namespace convoy::detail
