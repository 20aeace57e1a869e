// A thin owner for the descriptors of cuDNN's backend API.
#pragma once

#include <cudnn.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/errors.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {

inline void check(cudnnStatus_t status, const char* doing) {
  if (status != CUDNN_STATUS_SUCCESS) {
    fail("cuDNN failed while {}: {}", doing, cudnnGetErrorString(status));
  }
}

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t handle = nullptr;
    check(cudnnBackendCreateDescriptor(type, &handle), "making a descriptor");
    handle_ = {handle, cudnnBackendDestroyDescriptor};
  }

  [[nodiscard]] cudnnBackendDescriptor_t get() const { return handle_.get(); }

  Descriptor& set(Name name, Type type, const void* values, size_t count = 1) {
    check(cudnnBackendSetAttribute(get(), name, type, static_cast<int64_t>(count), values),
          "describing a convolution");
    return *this;
  }
  Descriptor& set(Name name, std::span<const int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, values.data(), values.size());
  }
  Descriptor& set(Name name, int64_t value) { return set(name, CUDNN_TYPE_INT64, &value); }
  Descriptor& set(Name name, std::span<const Descriptor> parts) {
    std::vector<cudnnBackendDescriptor_t> handles(parts.size());
    std::ranges::transform(parts, handles.begin(), &Descriptor::get);
    parts_.insert(parts_.end(), parts.begin(), parts.end());
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<const void*>(handles.data()),
               handles.size());
  }
  Descriptor& set(Name name, const Descriptor& part) { return set(name, std::span(&part, 1)); }

  /// False if cuDNN does not support what is described.
  [[nodiscard]] bool try_finalize() const {
    return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor& finalize() {
    check(cudnnBackendFinalize(get()), "describing a convolution");
    return *this;
  }

  template <class T>
  [[nodiscard]] std::vector<T> values(Name name, Type type, int64_t most) const {
    std::vector<T> found(most);
    found.resize(read(name, type, most, found.data()));
    return found;
  }

  /// cuDNN fills in descriptors that the caller has made.
  [[nodiscard]] std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t type,
                                              int64_t most) const {
    std::vector<Descriptor> found;
    std::vector<cudnnBackendDescriptor_t> handles(most);
    for (auto& handle : handles) handle = found.emplace_back(type).get();
    const int64_t count =
        read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(handles.data()));
    found.erase(found.begin() + count, found.end());
    for (Descriptor& part : found) part.parts_.push_back(*this);
    return found;
  }

 private:
  int64_t read(Name name, Type type, int64_t most, void* values) const {
    int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, most, &count, values), "choosing an engine");
    return std::min(count, most);
  }

  /// What this descriptor refers to, which must outlive it.
  std::vector<Descriptor> parts_;
  std::shared_ptr<void> handle_;
};

}  // namespace convoy::detail::cuda
