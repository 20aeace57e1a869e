// A product as a graph of cuDNN's operations, on channels-last tensors.
#pragma once

#include "cuda/products/cudnn_descriptor.hpp"
#include "cuda/products/suppliers.hpp"

namespace convoy::detail::cuda {

class CudnnGraph {
 public:
  CudnnGraph(const KernelRequest& request, CudnnForm form);

  /// Empty if cuDNN does not support one of them.
  [[nodiscard]] const std::vector<Descriptor>& operations() const { return operations_; }

  /// How often the graph has to run, and the addresses for one of those runs.
  [[nodiscard]] int64_t calls() const { return calls_; }
  [[nodiscard]] Descriptor bind(const Launch& launch, int64_t call) const;

 private:
  /// An operand of the product or, if there is no position, its result.
  struct Port {
    std::optional<size_t> position;
    int64_t bytes_between_calls = 0;
  };

  /// The part of a tensor that one call has, when calls divide it along `axis`.
  Descriptor add_port(std::optional<size_t> position, const TensorType& type, int axis);
  Descriptor add_inner(const TensorType& like);
  void add_epilogue(const Product& product, const Descriptor& core_result, const TensorType& y);

  int64_t calls_ = 1;
  std::vector<Port> ports_;
  int64_t inner_count_ = 0;
  std::vector<Descriptor> operations_;
};

}  // namespace convoy::detail::cuda
