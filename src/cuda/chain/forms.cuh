// The forms that chain kernels are compiled in. Full packs of bfloat16, which nearly all training
// uses, have a kernel for each activation and for the usual windows. The rest share general ones.
#pragma once

#include "cuda/chain/channel_tiles.cuh"
#include "kernels/chain.hpp"

namespace convoy::detail::cuda {

/// An activation that is fixed when the kernel is compiled.
template <class Formula>
struct KnownActivation : Formula {
  explicit KnownActivation(const Chain&) {}
};

struct AnyActivation {
  Chain::Activation kind;

  explicit AnyActivation(const Chain& chain) : kind(chain.activation) {}
  [[nodiscard]] __device__ float value(float x) const {
    if (kind == Chain::Activation::gelu) return Gelu{}.value(x);
    return kind == Chain::Activation::relu ? Relu{}.value(x) : x;
  }
  [[nodiscard]] __device__ float derivative(float x) const {
    if (kind == Chain::Activation::gelu) return Gelu{}.derivative(x);
    return kind == Chain::Activation::relu ? Relu{}.derivative(x) : 1;
  }
};

/// A form's window is one of these, or the side of a square one that moves by two.
inline constexpr int no_window = 1;
inline constexpr int any_window = 0;

template <class Stored, int Channels, class Formula, int Side>
struct ChainForm {
  using T = Stored;
  using Activation = Formula;
  static constexpr int width = Channels;
  static constexpr int window = Side;
};

/// Calls `visit(form)`, unless no kernel takes the type.
template <class Visit>
void visit_form(const Chain& chain, DType dtype, const Visit& visit) {
  visit_pack(
      dtype, chain_extents(chain).c,
      [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
        const auto with_general_window = [&]<class Activation>(std::type_identity<Activation>) {
          if (chain.pools()) return visit(ChainForm<T, Width, Activation, any_window>{});
          visit(ChainForm<T, Width, Activation, no_window>{});
        };
        if constexpr (Width == full_width<BFloat16>) {
          visit_activation(chain, [&]<class Formula>(Formula) {
            using Activation = KnownActivation<Formula>;
            const auto has_side = [&](int64_t side) {
              return chain.pooling.size == Size2{side, side} &&
                     chain.pooling.window.stride == Size2{2, 2};
            };
            if (has_side(2)) return visit(ChainForm<T, Width, Activation, 2>{});
            if (has_side(3)) return visit(ChainForm<T, Width, Activation, 3>{});
            with_general_window(std::type_identity<Activation>{});
          });
        } else {
          with_general_window(std::type_identity<AnyActivation>{});
        }
      });
}

/// One axis of a chain's pooling.
struct PoolAxis {
  int sources, places, size, padding;
  Divisor stride;
};

/// A chain's sizes, in 32 bits.
struct ChainShape {
  int samples, channels;
  PoolAxis rows, columns;

  explicit ChainShape(const Chain& chain) {
    const Extents x = chain_extents(chain);
    const Pooling& pooling = chain.pooling;
    const Extents y =
        chain.pools() ? Call::extents_of(pooling.pooled({DType::f32, chain.shape})) : x;
    const auto axis = [&](int index, int64_t sources, int64_t places) {
      return PoolAxis{static_cast<int>(sources), static_cast<int>(places),
                      static_cast<int>(pooling.size[index]),
                      static_cast<int>(pooling.window.padding[index]),
                      Divisor(pooling.window.stride[index])};
    };
    samples = static_cast<int>(x.n);
    channels = static_cast<int>(x.c);
    rows = axis(0, x.h, y.h);
    columns = axis(1, x.w, y.w);
  }

  [[nodiscard]] __host__ __device__ int x_pixels() const {
    return samples * rows.sources * columns.sources;
  }
  [[nodiscard]] __host__ __device__ int y_pixels() const {
    return samples * rows.places * columns.places;
  }
  [[nodiscard]] __device__ int64_t in_x(int n, int i, int j, int c) const {
    return int64_t{(n * rows.sources + i) * columns.sources + j} * channels + c;
  }
  [[nodiscard]] __device__ int64_t in_y(int n, int p, int q, int c) const {
    return int64_t{(n * rows.places + p) * columns.places + q} * channels + c;
  }
};

}  // namespace convoy::detail::cuda
