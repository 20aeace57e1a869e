#include "export/subjects.hpp"

#include <fmt/format.h>

#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/quantization.hpp"
#include "ops/resample.hpp"
#include "ops/unary.hpp"

#define OF_X(...) [=](const Tensor& x) -> Tensor { return __VA_ARGS__; }

namespace convoy::test {
namespace {

void add_pooling_subjects(Subjects& all) {
  for (const int64_t window : {2, 3}) {
    for (const int64_t stride : {1, 2, 3}) {
      for (const int64_t padding : {0, 1}) {
        const std::string name = fmt::format("ceil_{}_{}_{}", window, stride, padding);
        const PoolOptions counted{stride, padding, true, true};
        const PoolOptions uncounted{stride, padding, true, false};
        all.push_back({"max_" + name, OF_X(max_pool2d(x, window, counted))});
        all.push_back({"counted_" + name, OF_X(avg_pool2d(x, window, counted))});
        all.push_back({"uncounted_" + name, OF_X(avg_pool2d(x, window, uncounted))});
      }
    }
  }
  const auto unpool = [](const Tensor& x, const Tensor& like) {
    const Maxima maxima = max_pool2d_with_indices(x, 3, {.stride = 2, .padding = 1});
    return max_unpool2d(maxima.values, maxima.indices, like);
  };
  all.insert(
      all.end(),
      {{"unpool_like_input", OF_X(unpool(x, x))},
       {"unpool_like_other", OF_X(unpool(x, zero_pad2d(x, 1)))},
       {"overhanging_window",
        OF_X(max_pool2d(x, 3, {.stride = 2, .ceil_mode = true})),
        {2, 3, 2, 2}},
       {"unpool_more_than_fit",
        [](const Tensor& x) {
          const Maxima maxima = max_pool2d_with_indices(x, 2, {.stride = 1, .padding = 1});
          return max_unpool2d(maxima.values, maxima.indices, x);
        }},
       {"plane_indices", OF_X(max_pool2d_with_indices(x, 2).indices)},
       {"adaptive_max", OF_X(adaptive_max_pool2d(x, {4, 17}))},
       {"adaptive_mean", OF_X(adaptive_avg_pool2d(x, {17, 4}))},
       {"mean_of_rows", OF_X(adaptive_avg_pool2d(x, {1, 3}))},
       {"area_by_factor",
        OF_X(detail::apply_op(detail::Resample{{1, detail::Filter::area, false, 0, 0.3}}, x))}});
}

void add_resizing_subjects(Subjects& all) {
  for (const Interpolation mode :
       {Interpolation::nearest, Interpolation::bilinear, Interpolation::bicubic}) {
    for (const bool antialias : {false, true}) {
      const ResizeOptions options{mode, antialias};
      const std::string name = fmt::format("filter_{}_{}", static_cast<int>(mode), antialias);
      all.push_back({name + "_to_size", OF_X(resize(x, {21, 6}, options))});
      for (const double factor : {0.3, 0.5, 1.5, 1.7, 3.0}) {
        all.push_back({fmt::format("{}_by_{}", name, factor), OF_X(rescale(x, factor, options))});
      }
    }
  }
}

void add_moving_subjects(Subjects& all) {
  for (const Border border :
       {Border::zeros, Border::circular, Border::reflect, Border::replicate}) {
    const std::string name = fmt::format("border_{}", static_cast<int>(border));
    all.push_back({name + "_mixed", OF_X(pad2d(x, {-2, 3, 4, -1}, border))});
    all.push_back({name + "_whole", OF_X(pad2d(x, {9, 8, 9, 10}, border))});
    all.push_back({name + "_wide", OF_X(pad2d(x, {25, -1, 2, 31}, border))});
  }
  for (const ChannelOrder order : {ChannelOrder::crd, ChannelOrder::dcr}) {
    for (const Pair factor : {Pair(2), Pair(2, 3)}) {
      const std::string name = fmt::format("order_{}_by_{}", static_cast<int>(order), factor[1]);
      all.push_back({"shuffle_" + name, OF_X(pixel_shuffle(x, factor, order)), {2, 12, 3, 5}});
      all.push_back({"unshuffle_" + name, OF_X(pixel_unshuffle(x, factor, order)), {2, 3, 4, 6}});
    }
  }
  all.push_back({"centre_crop", OF_X(random_crop2d(x, {4, 5}, false))});
}

void add_channel_subjects(Subjects& all) {
  for (const Shape& shape : {Shape{2, 6}, Shape{2, 6, 4, 5}}) {
    const auto add = [&](const std::string& name, std::function<Tensor(const Tensor&)> run) {
      all.push_back({fmt::format("{}_at_rank_{}", name, shape.size()), std::move(run), shape});
    };
    for (const int64_t count : {1, 3, 4}) {
      add(fmt::format("maxout_{}", count), OF_X(maxout(x, count)));
      add(fmt::format("channel_sum_{}", count), OF_X(channel_sum(x, count)));
    }
    add("response", OF_X(local_response_norm(x, {.size = 3, .alpha = 0.7, .partitions = 2})));
    add("inverse_response", OF_X(local_response_norm(x, {3, 0.7, -0.5, 1, 2})));
    add("groups", OF_X(group_norm(x, 2)));
  }
  all.push_back({"response_at_rank_3", OF_X(local_response_norm(x, {3, 0.7})), {2, 6, 5}});
}

void add_quantized_subject(Subjects& all) {
  using namespace detail;
  const Tensor levels = clamp(randn({5, 3, 3, 3}) * 30 + 128, 0, 255).to(DType::u8);
  const Tensor scales = exp(randn({5})) * 0.01;
  all.push_back({"int8_convolution",
                 OF_X(conv2d(apply_op(Unary<FakeQuantize>{{0.03125, 100}}, x),
                             apply_op(Dequantize{}, levels, scales))),
                 {2, 3, 7, 6}});
}

void add_weighted_subjects(Subjects& all) {
  const Tensor filters = randn({6, 6, 3, 3});
  const Tensor six = randn({6});
  const Tensor local = randn({9, 10, 2, 3, 5, 6});
  all.insert(
      all.end(),
      {{"computed_bias", OF_X(conv2d(x, filters, six * 2))},
       {"local_filters", OF_X(locally_connected(x, local))},
       {"prelu_of_the_smaller", OF_X(detail::apply_op(detail::Prelu{}, slice(x, 1, 0, 1), x))},
       {"arithmetic", OF_X((x + exp(x)) * (x - 1 / exp(x)) / (2 + tanh(x)))},
       {"whole_quantile_range", OF_X(normal_quantile(normal_cdf(x * 2)))},
       {"passed_through", OF_X(logistic_output(dropout(detach(x), 0.5, false) / 3))},
       {"zeros_before_a_maximum", OF_X(max_pool2d(zero_pad2d(x, 1), 2))},
       {"nothing_at_all", OF_X(x)}});
}

}  // namespace

Subjects subjects_for_each_rule() {
  Subjects all;
  add_pooling_subjects(all);
  add_resizing_subjects(all);
  add_moving_subjects(all);
  add_channel_subjects(all);
  add_weighted_subjects(all);
  add_quantized_subject(all);
  return all;
}

Subjects random_subjects() {
  const Tensor rounds = Tensor::full({}, 3 * 65536);
  const Shape shape{64, 1, 8, 8};
  return {{"mask", OF_X(dropout_mask(x, 0.25)), shape},
          {"noise", OF_X(noise_channels(x, 32, {.deviation = 3})), shape},
          {"flat_noise", OF_X(noise_channels(x, 256, {.whole_picture = true})), shape},
          {"faded_noise", OF_X(fading_noise_channels(x, 32, rounds, false)), shape}};
}

}  // namespace convoy::test
