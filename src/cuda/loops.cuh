// The loops of plain kernels on a GPU; kernels/call.hpp describes them.
#pragma once

#include <algorithm>
#include <bit>

#include "cuda/elementwise.cuh"
#include "cuda/sums.cuh"

namespace convoy::detail::cuda {

/// Two-stage sums leave at most this many partial results in the workspace.
inline constexpr int most_partials = 1024;
inline constexpr int64_t largest_sum_bytes = 32;

/// A group of threads owns one output, or one of the gridDim.y interleaved shares of its terms.
template <class Sum, class Term, class Finish>
__global__ void reduce_kernel(int64_t outputs, int64_t length, int group,
                              const __grid_constant__ Term term,
                              const __grid_constant__ Finish finish, Sum* partials) {
  wait_for_operands();
  const int member = threadIdx.x & (group - 1);
  const int64_t output = int64_t{blockIdx.x} * (block_threads / group) + threadIdx.x / group;
  Sum sum{};
  if (output < outputs) {
    const int64_t step = int64_t{gridDim.y} * group;
#pragma unroll 4
    for (int64_t k = blockIdx.y * group + member; k < length; k += step)
      sum = sum + term(output, k);
  }
  sum = sum_over_group(sum, group);
  if (member != 0 || output >= outputs) return;
  if (partials) {
    partials[output * gridDim.y + blockIdx.y] = sum;
  } else {
    finish(output, sum);
  }
}

template <class Sum>
struct ReadPartial {
  const Sum* partials;
  int64_t shares;
  __device__ Sum operator()(int64_t output, int64_t k) const {
    return partials[output * shares + k];
  }
};

template <class Finish>
struct FinishOnly {
  Finish finish;
  __device__ void operator()(int64_t, double sum) const { finish(sum); }
};

/// As many tensors as fit a kernel's parameters, cut into chunks that are numbered throughout.
template <class Item>
struct SpanBatch {
  static constexpr int capacity = 64;
  static constexpr int64_t chunk = 4 * block_threads;
  int count = 0;
  int64_t first_chunk[capacity + 1] = {};
  Item items[capacity];

  /// A block owns every chunk that is a whole grid away from its own.
  template <class Visit>
  __device__ void visit_own_spans(const Visit& visit) const {
    int k = 0;
    for (int64_t index = blockIdx.x; index < first_chunk[count]; index += gridDim.x) {
      for (int stride = capacity / 2; stride > 0 && index >= first_chunk[k + 1]; stride /= 2) {
        if (k + stride < count && first_chunk[k + stride] <= index) k += stride;
      }
      const int64_t begin = (index - first_chunk[k]) * chunk;
      visit(items[k], Span{begin + threadIdx.x, min(begin + chunk, items[k].size), block_threads});
    }
  }
};

template <class Item, class Body>
__global__ void spans_kernel(const __grid_constant__ SpanBatch<Item> batch,
                             const __grid_constant__ Body body) {
  wait_for_operands();
  batch.visit_own_spans(body);
}

template <class Item, class Term>
__global__ void sum_spans_kernel(const __grid_constant__ SpanBatch<Item> batch,
                                 const __grid_constant__ Term term, double* partials, int written) {
  wait_for_operands();
  double sum = 0;
  batch.visit_own_spans([&](const Item& item, Span span) { sum += term(item, span); });
  sum = sum_over_group(sum, block_threads);
  if (threadIdx.x != 0) return;
  partials[blockIdx.x] = blockIdx.x < written ? partials[blockIdx.x] + sum : sum;
}

struct CudaLoops {
  template <class Body>
  static void for_each(const Call& call, int64_t count, const Body& body) {
    launch_kernel(for_each_kernel<Body>, grid_over(count), call, count, body);
  }

  template <class Body>
  static void for_each(const Call& call, const Extents& extents, const Body& body, int64_t = 1) {
    for_each(call, extents.size(), AtSite<Body>{FastExtents(extents), body});
  }

  template <size_t K, class Body>
  static void for_each(const Call& call, const Walk<K>& walk, const Body& body) {
    for_each(call, walk.size, AlongWalk<K, Body>{FastWalk(walk), body});
  }

  template <class To, class Function, class... From>
  static void map(const Call& call, int64_t count, To* y, const Function& function,
                  const From*... x) {
    launch_kernel(map_dense_kernel<To, Function, From...>,
                  grid_over(ceil_div(count, common_width<To, From...>)), call, count, y, function,
                  x...);
  }

  template <size_t K, class To, class Function, class... From>
  static void map(const Call& call, const Walk<K>& walk, To* y, const Function& function,
                  const From*... x) {
    using Body = MapAlongWalk<std::make_index_sequence<K>, To, Function, From...>;
    for_each(call, ceil_div(walk.size, Body::width), Body(walk, y, function, x...));
  }

  template <class T, class ValueAt>
  static void fill(const Call& call, const Planes<T>& y, const ValueAt& value_at, int64_t = 1) {
    constexpr int width = full_width<T>;
    if (y.c % width != 0)
      return for_each(call, y.size(), FillRun<T, 1, ValueAt>{FastExtents(y), y.data, value_at});
    for_each(call, y.size() / width, FillRun<T, width, ValueAt>{FastExtents(y), y.data, value_at});
  }

  template <class Sum, class Term, class Finish>
  static void reduce(const Call& call, int64_t outputs, int64_t length, const Term& term,
                     const Finish& finish) {
    static_assert(sizeof(Sum) <= largest_sum_bytes);
    if (outputs == 0) return;
    // A few long sums would leave most of the GPU idle, so each is shared among several blocks.
    const int64_t shares = std::min(length / (16 * block_threads), most_partials / outputs);
    if (shares < 2) return reduce_once<Sum>(call, outputs, length, term, finish);
    auto* partials = static_cast<Sum*>(call.workspace);
    launch_kernel(reduce_kernel<Sum, Term, Finish>, Grid{dim3(outputs, shares)}, call, outputs,
                  length, block_threads, term, finish, partials);
    reduce_once<Sum>(call, outputs, shares, ReadPartial<Sum>{partials, shares}, finish);
  }

  /// `reduce` in one launch, with no use of the workspace.
  template <class Sum, class Term, class Finish>
  static void reduce_once(const Call& call, int64_t outputs, int64_t length, const Term& term,
                          const Finish& finish) {
    // With outputs enough to fill the GPU, a thread does better to take several terms.
    const int64_t threads =
        std::clamp<int64_t>(outputs > 4096 ? length / 8 : length, 1, block_threads);
    const auto group = static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads)));
    launch_kernel(reduce_kernel<Sum, Term, Finish>, grid_over(outputs * group), call, outputs,
                  length, group, term, finish, nullptr);
  }

  template <class ItemAt, class Body>
  static void for_each_span(const Call& call, size_t count, const ItemAt& item_at,
                            const Body& body) {
    for_each_batch(count, item_at, [&]<class Item>(const SpanBatch<Item>& batch, int64_t chunks) {
      launch_kernel(spans_kernel<Item, Body>, Grid{dim3(std::min<int64_t>(chunks, 8192))}, call,
                    batch, body);
    });
  }

  template <class ItemAt, class Term, class Finish>
  static void sum_spans(const Call& call, size_t count, const ItemAt& item_at, const Term& term,
                        const Finish& finish) {
    auto* partials = static_cast<double*>(call.workspace);
    int written = 0;
    for_each_batch(count, item_at, [&]<class Item>(const SpanBatch<Item>& batch, int64_t chunks) {
      const auto blocks = static_cast<int>(std::min<int64_t>(chunks, most_partials));
      launch_kernel(sum_spans_kernel<Item, Term>, Grid{dim3(blocks)}, call, batch, term, partials,
                    written);
      written = std::max(written, blocks);
    });
    reduce_once<double>(call, 1, written, ReadPartial<double>{partials, written},
                        FinishOnly<Finish>{finish});
  }

 private:
  template <class ItemAt, class Visit>
  static void for_each_batch(size_t count, const ItemAt& item_at, const Visit& visit) {
    using Batch = SpanBatch<decltype(item_at(0))>;
    for (size_t next = 0; next < count;) {
      Batch batch{};
      for (int& k = batch.count; k < Batch::capacity && next < count; ++k) {
        batch.items[k] = item_at(next++);
        batch.first_chunk[k + 1] =
            batch.first_chunk[k] + ceil_div(batch.items[k].size, Batch::chunk);
      }
      if (const int64_t chunks = batch.first_chunk[batch.count]; chunks > 0) visit(batch, chunks);
    }
  }
};

struct PlainDevice {
  template <class T>
  using Loops = CudaLoops;
  static constexpr int64_t scratch_bytes = most_partials * largest_sum_bytes;
  static constexpr bool has_bfloat16 = true;
};

}  // namespace convoy::detail::cuda
