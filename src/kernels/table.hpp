#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "kernels/call.hpp"

namespace convoy::detail {

/// Gives nothing for a request that it does not suit.
using KernelFactory = std::function<std::optional<Kernel>(const KernelRequest&)>;

/// A back end's kernels, by operator.
class CONVOY_EXPORT KernelTable {
 public:
  /// Fast kernels are tried in the order of their adding, and never see an empty tensor.
  void add_fast(std::string_view op, KernelFactory factory);
  void add_plain(std::string_view op, KernelFactory factory);

  template <class... Definitions>
  void add_fast(OpList<Definitions...>, const KernelFactory& factory) {
    (add_fast(Definitions::name, factory), ...);
  }

  /// `device` is for the message when there is no kernel.
  [[nodiscard]] Kernel make(const KernelRequest& request, std::string_view device) const;
  /// The operators that have a kernel.
  [[nodiscard]] std::vector<std::string_view> names() const;

 private:
  struct Entry {
    std::vector<KernelFactory> fast;
    KernelFactory plain;
  };
  std::map<std::string_view, Entry> entries_;
};

/// The type of the first floating-point operand or, if there is none, of the first result.
CONVOY_EXPORT DType data_type_of(const KernelRequest& request);

/// A kernel that calls `run(definition, call)`.
template <class Definition, class Run>
Kernel make_kernel(std::string name, int64_t workspace_bytes, const KernelRequest& request,
                   Run run) {
  return {std::move(name), workspace_bytes, [request, run = std::move(run)](const Launch& launch) {
            run(*request.op.as<Definition>(), Call{launch, request.inputs, request.outputs});
          }};
}

/// `Device` has `Loops<T>`, `scratch_bytes` for those loops' own use, and `has_bfloat16`.
template <class Device, class Definition>
std::optional<Kernel> make_plain_kernel(const KernelRequest& request) {
  using Run = void (*)(const Definition&, const Call&);
  using AnyLoops = typename Device::template Loops<void>;
  Run run = nullptr;
  if constexpr (requires(Definition op, Call call) { run_plain<AnyLoops>(op, call); }) {
    run = [](const Definition& op, const Call& call) { run_plain<AnyLoops>(op, call); };
  } else {
    visit_dtype(data_type_of(request), [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_floating_point_v<T> ||
                    (std::is_same_v<T, BFloat16> && Device::has_bfloat16)) {
        run = [](const Definition& op, const Call& call) {
          run_plain<typename Device::template Loops<T>, T>(op, call);
        };
      }
    });
  }
  if (!run) return std::nullopt;
  Kernel kernel = make_kernel<Definition>("plain", Device::scratch_bytes, request, run);
  if constexpr (requires { Definition::is_elementwise; }) kernel.reusable = {0, 1};
  return kernel;
}

template <class Device, class... Definitions>
void add_plain_kernels(KernelTable& table, OpList<Definitions...>) {
  (table.add_plain(Definitions::name, make_plain_kernel<Device, Definitions>), ...);
}

}  // namespace convoy::detail
