// Copies by the tensor memory accelerator. NVRTC alone compiles this.
#pragma once

#include "cuda/products/compiled/tensor_map.hpp"
#include "cuda/ptx.cuh"

namespace convoy::detail::cuda {

/// A barrier in shared memory that counts threads, and the bytes of copies. It serves one round
/// after another.
class Arrivals {
 public:
  explicit Arrivals(const unsigned char* place) : address_(shared_address(place)) {}

  /// By one thread. `show_copies` and a barrier must follow.
  void create(int threads = 1) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_), "r"(threads)
                 : "memory");
  }

  void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address_) : "memory");
  }

  /// Arrives, and has the round wait for so many bytes too.
  void expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_),
                 "r"(bytes)
                 : "memory");
  }

  /// Starts to copy the box that has this corner.
  void start_copy(const unsigned char* to, const TensorMap& from, int a, int b, int c,
                  int d) const {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(shared_address(to)),
        "l"(&from), "r"(a), "r"(b), "r"(c), "r"(d), "r"(address_)
        : "memory");
  }

  void wait(int round) const {
    for (uint32_t is_done = 0; is_done == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
          "selp.u32 %0, 1, 0, p; }"
          : "=r"(is_done)
          : "r"(address_), "r"(round % 2)
          : "memory");
    }
  }

 private:
  uint32_t address_;
};

/// True for one lane of a whole warp.
inline bool is_elected() {
  uint32_t is_the_one;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(is_the_one));
  return is_the_one != 0;
}

}  // namespace convoy::detail::cuda
