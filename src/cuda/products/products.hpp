#pragma once

#include <atomic>

#include "cuda/products/suppliers.hpp"
#include "kernels/table.hpp"

namespace convoy::detail::cuda {

class CompiledKernels;

/// Makes the kernels of convolutions and matrix products.
class Products {
 public:
  /// Adds itself to the table, and keeps all three.
  Products(KernelTable& table, Tuner& tuner, CompiledKernels& compiled);
  Products(const Products&) = delete;
  Products& operator=(const Products&) = delete;

  /// As for Backend.
  [[nodiscard]] std::vector<Kernel> anticipate(const KernelRequest& asked) const;
  /// Whether its kernel is known to be of a vendor's library, of which none was asked for before.
  bool is_first_for_a_library(const KernelRequest& asked);

 private:
  [[nodiscard]] std::optional<Kernel> make(const KernelRequest& asked) const;

  // These are given requests for a Product, and list the likeliest to be fastest first.
  [[nodiscard]] std::vector<Supplier> compiled_suppliers(const KernelRequest& request) const;
  /// Not for a program.
  [[nodiscard]] std::vector<Supplier> precompiled_suppliers(const KernelRequest& request) const;
  [[nodiscard]] std::vector<Supplier> vendors(const KernelRequest& request) const;

  [[nodiscard]] Supplier followed_by_epilogue(Supplier cores, const KernelRequest& request) const;
  [[nodiscard]] Candidates plain_core(const KernelRequest& request) const;

  const KernelTable* table_;
  Tuner* tuner_;
  CompiledKernels* compiled_;
  std::shared_ptr<Cudnn> cudnn_ = make_cudnn();
  std::shared_ptr<Cublas> cublas_ = make_cublas();
  std::atomic<bool> has_asked_cudnn_ = false, has_asked_cublas_ = false;
};

}  // namespace convoy::detail::cuda
