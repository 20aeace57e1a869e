// convoy.ops: what layers are made of.

#include "operators.hpp"

namespace convoy::python {
namespace {

using Two = const OneOrTwo&;

void bind_products(const Operators& def) {
  const auto no_bias = "bias"_a = nb::none();
  def(
      "linear",
      [](const Array& x, const Array& weight, const MaybeArray& bias) {
        return linear(x, weight, or_undefined(bias));
      },
      "x"_a, "weight"_a, no_bias);
  def(
      "conv2d",
      [](const Array& x, const Array& weight, const MaybeArray& bias, Two stride,
         const OneTwoOrFour& padding, Two dilation, int64_t groups, const std::string& border) {
        return conv2d(x, weight, or_undefined(bias),
                      {pair_of(stride), padding_of(padding), pair_of(dilation), groups,
                       border_named(border)});
      },
      "x"_a, "weight"_a, no_bias, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
      "border"_a = "zeros", "Four paddings are top, bottom, left and right.");
  def(
      "conv_transpose2d",
      [](const Array& x, const Array& weight, const MaybeArray& bias, Two stride, Two padding,
         Two output_padding, Two dilation, int64_t groups) {
        return conv_transpose2d(x, weight, or_undefined(bias),
                                {pair_of(stride), pair_of(padding), pair_of(output_padding),
                                 pair_of(dilation), groups});
      },
      "x"_a, "weight"_a, no_bias, "stride"_a = 1, "padding"_a = 0, "output_padding"_a = 0,
      nb::kw_only(), "dilation"_a = 1, "groups"_a = 1);
  def(
      "pass_through_conv2d",
      [](const Array& x, const Array& weight, const MaybeArray& bias, int64_t freeze, bool relu) {
        return pass_through_conv2d(x, weight, or_undefined(bias), {freeze, relu});
      },
      "x"_a, "weight"_a, no_bias, nb::kw_only(), "freeze"_a = 0, "relu"_a = false);
  def(
      "locally_connected",
      [](const Array& x, const Array& weight, const MaybeArray& bias) {
        return locally_connected(x, weight, or_undefined(bias));
      },
      "x"_a, "weight"_a, no_bias, "The weight is [H, W, K, R, S, C], and the bias [K, H, W].");
  def("position_bias", position_bias, "x"_a, "bias"_a);
  def("position_affine", position_affine, "x"_a, "scale"_a, "bias"_a);
}

void bind_pooling(const Operators& def) {
  const auto with_window = [&](const char* name, auto pool) {
    def(
        name,
        [pool](const Array& x, Two window, Two stride, Two padding, bool ceil_mode) {
          return pool(x, pair_of(window), {pair_of(stride), pair_of(padding), ceil_mode});
        },
        "x"_a, "window"_a, "stride"_a = 0, "padding"_a = 0, nb::kw_only(), "ceil_mode"_a = false);
  };
  with_window("max_pool2d", max_pool2d);
  with_window("max_pool2d_with_indices",
              [](const Tensor& x, Pair size, const PoolOptions& options) {
                const Maxima maxima = max_pool2d_with_indices(x, size, options);
                return std::pair(maxima.values, maxima.indices);
              });
  def(
      "avg_pool2d",
      [](const Array& x, Two window, Two stride, Two padding, bool ceil_mode, bool count_padding) {
        return avg_pool2d(x, pair_of(window),
                          {pair_of(stride), pair_of(padding), ceil_mode, count_padding});
      },
      "x"_a, "window"_a, "stride"_a = 0, "padding"_a = 0, nb::kw_only(), "ceil_mode"_a = false,
      "count_padding"_a = true);
  def("max_unpool2d", max_unpool2d, "values"_a, "indices"_a, "like"_a);
  def("adaptive_avg_pool2d", adaptive_avg_pool2d, "x"_a, "size"_a);
  def("adaptive_max_pool2d", adaptive_max_pool2d, "x"_a, "size"_a);
  def.unary({{"global_avg_pool2d", global_avg_pool2d}, {"global_max_pool2d", global_max_pool2d}});
}

ResizeOptions resizing(const std::string& mode, bool antialias) {
  return {chosen<Interpolation>("mode", mode, {"nearest", "bilinear", "bicubic"}), antialias};
}

void bind_spatial(const Operators& def) {
  def(
      "pad2d",
      [](const Array& x, const OneTwoOrFour& padding, const std::string& border) {
        return pad2d(x, padding_of(padding), border_named(border));
      },
      "x"_a, "padding"_a, "border"_a = "zeros");
  def("zero_pad2d", zero_pad2d, "x"_a, "pixels"_a);
  def("trim2d", trim2d, "x"_a, "pixels"_a);
  def("crop2d", crop2d, "x"_a, "corner"_a, "size"_a);
  def("random_crop2d", random_crop2d, "x"_a, "size"_a, "training"_a = true);
  def.unary({{"blur3x3", blur3x3}, {"median3x3", median3x3}});
  for (const auto& entry : {std::pair("pixel_shuffle", &pixel_shuffle),
                            std::pair("pixel_unshuffle", &pixel_unshuffle)}) {
    def(
        entry.first,
        [shuffle = entry.second](const Array& x, Two factor, const std::string& order) {
          return shuffle(x, pair_of(factor), chosen<ChannelOrder>("order", order, {"crd", "dcr"}));
        },
        "x"_a, "factor"_a, "order"_a = "dcr", "PyTorch's order is crd; tewel's and ONNX's, dcr.");
  }
  def(
      "resize",
      [](const Array& x, Two size, const std::string& mode, bool antialias) {
        return resize(x, pair_of(size), resizing(mode, antialias));
      },
      "x"_a, "size"_a, "mode"_a = "bilinear", "antialias"_a = false);
  def(
      "rescale",
      [](const Array& x, double factor, const std::string& mode, bool antialias) {
        return rescale(x, factor, resizing(mode, antialias));
      },
      "x"_a, "factor"_a, "mode"_a = "bilinear", "antialias"_a = false);
}

void bind_channels(const Operators& def) {
  using Counted = Tensor (*)(const Tensor&, int64_t);
  for (const auto& [name, function] :
       std::initializer_list<std::pair<const char*, Counted>>{{"tile_channels", tile_channels},
                                                              {"last_channels", last_channels},
                                                              {"zeros", zeros},
                                                              {"channel_sum", channel_sum},
                                                              {"channel_mean", channel_mean},
                                                              {"maxout", maxout}}) {
    def(name, function, "x"_a, "count"_a);
  }
  def.unary({{"coord_channels", coord_channels},
             {"channel_diff", channel_diff},
             {"rgb_to_lab", rgb_to_lab},
             {"lab_to_rgb", lab_to_rgb}});
  def("append_channels", nb::overload_cast<const Tensor&, const Tensor&>(append_channels), "x"_a,
      "more"_a);
  def("append_channels", nb::overload_cast<const Tensor&, int64_t, double>(append_channels), "x"_a,
      "count"_a, "value"_a);
  for (const auto& entry :
       {std::pair("copy_channels", &copy_channels), std::pair("add_channels", &add_channels)}) {
    def(
        entry.first,
        [change = entry.second](const Array& target, const Array& x, int64_t source, int64_t to,
                                int64_t count) { return change(target, x, {source, to, count}); },
        "target"_a, "x"_a, "source"_a, "to"_a, "count"_a);
  }
  def(
      "lerp_channels",
      [](const Array& target, const Array& x, const Array& z, double weight, int64_t source,
         int64_t to,
         int64_t count) { return lerp_channels(target, x, z, weight, {source, to, count}); },
      "target"_a, "x"_a, "z"_a, "weight"_a, "source"_a, "to"_a, "count"_a);
}

void bind_normalization(const Operators& def) {
  const auto no_weight = "weight"_a = nb::none();
  const auto no_bias = "bias"_a = nb::none();
  const auto epsilon = "epsilon"_a = 1e-5;
  def(
      "batch_norm",
      [](const Array& x, const Array& weight, const Array& bias, const Array& mean,
         const Array& variance, bool training, double least, double momentum) {
        return batch_norm(x, weight, bias, training ? mean.writable() : Tensor(mean),
                          training ? variance.writable() : Tensor(variance), training,
                          {least, momentum});
      },
      "x"_a, "weight"_a, "bias"_a, "running_mean"_a, "running_var"_a, "training"_a, epsilon,
      "momentum"_a = 0.1, "Training overwrites the running statistics.");
  def(
      "channel_moments",
      [](const Array& x) {
        const ChannelSums sums = channel_moments(x);
        return std::pair(sums.sum, sums.sum_of_squares);
      },
      "x"_a, "The sum and the sum of squares of each channel.");
  def("batch_norm_apply", batch_norm_apply, "x"_a, "mean"_a, "deviation"_a, "weight"_a, "bias"_a);
  const auto over = [](auto normalize) {
    return [normalize](const Array& x, int64_t extent, const MaybeArray& weight,
                       const MaybeArray& bias, double least) {
      return normalize(x, extent, or_undefined(weight), or_undefined(bias), least);
    };
  };
  def("group_norm", over(&group_norm), "x"_a, "groups"_a, no_weight, no_bias, epsilon);
  def(
      "encoding",
      [](const Array& x, const Array& codewords, const Array& scale) {
        return encoding(x, codewords, scale);
      },
      "x"_a, "codewords"_a, "scale"_a);
  def("layer_norm", over(&layer_norm), "x"_a, "first_axis"_a, no_weight, no_bias, epsilon);
  def(
      "instance_norm",
      [](const Array& x, const MaybeArray& weight, const MaybeArray& bias, double least) {
        return instance_norm(x, or_undefined(weight), or_undefined(bias), least);
      },
      "x"_a, no_weight, no_bias, epsilon);
  const ResponseNormOptions usual;
  def(
      "local_response_norm",
      [](const Array& x, int64_t size, double alpha, double beta, double kappa,
         int64_t partitions) {
        return local_response_norm(x, {size, alpha, beta, kappa, partitions});
      },
      "x"_a, "size"_a = usual.size, "alpha"_a = usual.alpha, "beta"_a = usual.beta,
      "kappa"_a = usual.kappa, "partitions"_a = usual.partitions,
      "Unlike PyTorch's, alpha is not divided by the size.");
}

void bind_random(const Operators& def) {
  def("dropout", dropout, "x"_a, "probability"_a, "training"_a = true);
  def("dropout_mask", dropout_mask, "x"_a, "probability"_a);
  def(
      "noise_channels",
      [](const Array& x, int64_t count, double deviation, bool whole_picture) {
        return noise_channels(x, count, {deviation, whole_picture});
      },
      "x"_a, "count"_a, "deviation"_a = 1.0, "whole_picture"_a = false);
  def(
      "fading_noise_channels",
      [](const Array& x, int64_t count, const Array& rounds, bool training, double deviation,
         bool whole_picture) {
        return fading_noise_channels(x, count, rounds.writable(), training,
                                     {deviation, whole_picture});
      },
      "x"_a, "count"_a, "rounds"_a, "training"_a = true, "deviation"_a = 1.0,
      "whole_picture"_a = false);
}

}  // namespace

void bind_layer_ops(nb::module_& ops) {
  const Operators def(ops);
  bind_products(def);
  bind_pooling(def);
  bind_spatial(def);
  bind_channels(def);
  bind_normalization(def);
  bind_random(def);
}

}  // namespace convoy::python
