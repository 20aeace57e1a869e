// A pointwise program as a kernel, alone or as the epilogue of a product.
#pragma once

#include "cuda/jit/compiled_kernels.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail::cuda {

/// Gives the bytes of a pass's `Work`.
using WorkOfRun = std::function<std::vector<uint64_t>(const Launch&)>;

/// What takes a program over its elements; cuda/pointwise/program.cuh describes that.
struct ProgramPass {
  /// It defines the type `Pass`.
  std::string source;
  WorkOfRun work;
  Grid grid;
  /// The blocks that share a sample's pixels.
  int parts;
  /// The most that this source is ever launched with.
  int most_shared_bytes = 0;
};

template <class Work>
std::vector<uint64_t> words_of(const Work& work) {
  std::vector<uint64_t> words(ceil_div(sizeof(work), sizeof(uint64_t)));
  memcpy(words.data(), &work, sizeof(work));
  return words;
}

/// For work that does not depend on the operands' addresses.
template <class Work>
WorkOfRun fixed_work(const Work& work) {
  return [words = words_of(work)](const Launch&) { return words; };
}

/// The loads that take an element for each of the program's.
int64_t count_streams(const Pointwise& program);

/// The request is for a Pointwise or a Product.
Kernel compile_program(std::string name, const KernelRequest& request, const ProgramPass& pass,
                       CompiledKernels& compiled);

}  // namespace convoy::detail::cuda
