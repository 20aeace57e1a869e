// The loops of plain kernels on a GPU; kernels/call.hpp describes them.
#pragma once

#include <algorithm>
#include <bit>

#include "cuda/kernels.hpp"
#include "cuda/runtime.hpp"
#include "kernels/call.hpp"

namespace convoy::detail::cuda {

inline constexpr int block_threads = 256;
/// Two-stage sums leave at most this many partial results in the workspace.
inline constexpr int most_partials = 1024;
inline constexpr int64_t largest_sum_bytes = 32;

template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, const Launch& launch,
                   const Arguments&... arguments) {
  kernel<<<grid, block, 0, stream_of(launch)>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

/// A thread owns every index that is a whole grid away from its own.
template <class Body>
__global__ void for_each_kernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t step = int64_t{gridDim.x} * block_threads;
  for (int64_t i = int64_t{blockIdx.x} * block_threads + threadIdx.x; i < count; i += step) body(i);
}

template <class Body>
struct AtSite {
  Extents extents;
  Body body;
  __device__ void operator()(int64_t i) const { body(extents.site(i)); }
};

template <size_t K, class Body>
struct AlongWalk {
  Walk<K> walk;
  Body body;
  __device__ void operator()(int64_t i) const { body(i, walk.offsets(i)); }
};

/// The sum over each run of `group` threads, which the first of them gets. All threads call it.
template <class Sum>
__device__ Sum sum_over_group(Sum sum, int group) {
  __shared__ alignas(Sum) unsigned char storage[block_threads * sizeof(Sum)];
  Sum* shared = reinterpret_cast<Sum*>(storage);
  for (int gap = group / 2; gap > 0; gap /= 2) {
    const int member = threadIdx.x & (group - 1);
    if (member >= gap && member < 2 * gap) shared[threadIdx.x] = sum;
    __syncthreads();
    if (member < gap) sum = sum + shared[threadIdx.x + gap];
  }
  return sum;
}

/// A group of threads owns one output, or one of the gridDim.y interleaved shares of its terms.
template <class Sum, class Term, class Finish>
__global__ void reduce_kernel(int64_t outputs, int64_t length, int group,
                              const __grid_constant__ Term term,
                              const __grid_constant__ Finish finish, Sum* partials) {
  const int member = threadIdx.x & (group - 1);
  const int64_t output = int64_t{blockIdx.x} * (block_threads / group) + threadIdx.x / group;
  Sum sum{};
  if (output < outputs) {
    const int64_t step = int64_t{gridDim.y} * group;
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
      while (index >= first_chunk[k + 1]) ++k;
      const int64_t begin = (index - first_chunk[k]) * chunk;
      visit(items[k], Span{begin + threadIdx.x, min(begin + chunk, items[k].size), block_threads});
    }
  }
};

template <class Item, class Body>
__global__ void spans_kernel(const __grid_constant__ SpanBatch<Item> batch,
                             const __grid_constant__ Body body) {
  batch.visit_own_spans(body);
}

template <class Item, class Term>
__global__ void sum_spans_kernel(const __grid_constant__ SpanBatch<Item> batch,
                                 const __grid_constant__ Term term, double* partials, int written) {
  double sum = 0;
  batch.visit_own_spans([&](const Item& item, Span span) { sum += term(item, span); });
  sum = sum_over_group(sum, block_threads);
  if (threadIdx.x != 0) return;
  partials[blockIdx.x] = blockIdx.x < written ? partials[blockIdx.x] + sum : sum;
}

struct CudaLoops {
  template <class Body>
  static void for_each(const Call& call, int64_t count, const Body& body) {
    const auto blocks = std::clamp<int64_t>(ceil_div(count, block_threads), 1, 1 << 16);
    launch_kernel(for_each_kernel<Body>, blocks, block_threads, call, count, body);
  }

  template <class Body>
  static void for_each(const Call& call, const Extents& extents, const Body& body, int64_t = 1) {
    for_each(call, extents.size(), AtSite<Body>{extents, body});
  }

  template <size_t K, class Body>
  static void for_each(const Call& call, const Walk<K>& walk, const Body& body) {
    for_each(call, walk.size, AlongWalk<K, Body>{walk, body});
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
    launch_kernel(reduce_kernel<Sum, Term, Finish>, dim3(outputs, shares), block_threads, call,
                  outputs, length, block_threads, term, finish, partials);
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
    launch_kernel(reduce_kernel<Sum, Term, Finish>, ceil_div(outputs, block_threads / group),
                  block_threads, call, outputs, length, group, term, finish,
                  static_cast<Sum*>(nullptr));
  }

  template <class ItemAt, class Body>
  static void for_each_span(const Call& call, size_t count, const ItemAt& item_at,
                            const Body& body) {
    for_each_batch(count, item_at, [&]<class Item>(const SpanBatch<Item>& batch, int64_t chunks) {
      launch_kernel(spans_kernel<Item, Body>, std::min<int64_t>(chunks, 1 << 16), block_threads,
                    call, batch, body);
    });
  }

  template <class ItemAt, class Term, class Finish>
  static void sum_spans(const Call& call, size_t count, const ItemAt& item_at, const Term& term,
                        const Finish& finish) {
    auto* partials = static_cast<double*>(call.workspace);
    int written = 0;
    for_each_batch(count, item_at, [&]<class Item>(const SpanBatch<Item>& batch, int64_t chunks) {
      const auto blocks = static_cast<int>(std::min<int64_t>(chunks, most_partials));
      launch_kernel(sum_spans_kernel<Item, Term>, blocks, block_threads, call, batch, term,
                    partials, written);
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
