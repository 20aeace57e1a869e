#include "kernels/table.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {

void KernelTable::add_fast(std::string_view op, KernelFactory factory) {
  entries_[op].fast.push_back(std::move(factory));
}

void KernelTable::add_plain(std::string_view op, KernelFactory factory) {
  entries_[op].plain = std::move(factory);
}

Kernel KernelTable::make(const KernelRequest& request, std::string_view device) const {
  const auto found = entries_.find(request.op.name());
  if (found == entries_.end()) fail("there is no kernel for {}", device);
  const Entry& entry = found->second;
  const bool has_empty_operand =
      std::ranges::any_of(request.inputs, [](const TensorType& type) { return type.size() == 0; });
  if (!request.options.plain && !has_empty_operand) {
    for (const KernelFactory& factory : entry.fast) {
      if (std::optional<Kernel> kernel = factory(request)) return *std::move(kernel);
    }
  }
  std::optional<Kernel> kernel = entry.plain ? entry.plain(request) : std::nullopt;
  if (!kernel) fail("{} does not compute in {}", device, data_type_of(request));
  return *std::move(kernel);
}

std::vector<std::string_view> KernelTable::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

DType data_type_of(const KernelRequest& request) {
  const auto found = std::ranges::find_if(request.inputs, is_float, &TensorType::dtype);
  return found == request.inputs.end() ? request.outputs.front().dtype : found->dtype;
}

}  // namespace convoy::detail
