// The registry of devices, which loads a plug-in when its device is first asked for.
#include <dlfcn.h>

#include <map>
#include <mutex>

#include "base/errors.hpp"
#include "base/plugins.hpp"
#include "base/text.hpp"
#include "graph/backend.hpp"

namespace convoy {
namespace detail {
namespace {

bool has_nvidia_driver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

std::unique_ptr<Backend> load_cuda_backend(int index) {
  require_plugin("CUDA");
  // Asking for the driver first spares machines without one the loading of NVIDIA's libraries.
  if (!has_nvidia_driver()) fail("there is no GPU: no NVIDIA driver is installed");
  auto* make = reinterpret_cast<BackendEntryPoint*>(load_plugin("CUDA", backend_entry_point));
  return std::unique_ptr<Backend>(make(index));
}

struct Registry {
  std::mutex mutex;
  std::map<int, std::unique_ptr<Backend>> gpus;
};

}  // namespace

// Back ends are never destroyed: a caller's static tensors may outlive any static of ours.
Backend& backend_of(Device device) {
  if (device.kind == Device::Kind::cpu) {
    static Backend& cpu = *make_cpu_backend().release();
    return cpu;
  }
  static Registry& registry = *new Registry;
  const std::scoped_lock lock(registry.mutex);
  std::unique_ptr<Backend>& gpu = registry.gpus[device.index];
  try {
    if (!gpu) gpu = load_cuda_backend(device.index);
  } catch (const Error& error) {
    fail("cannot use {}: {}", device, error.what());
  }
  return *gpu;
}

std::optional<std::string> why_the_gpu_is_unused() {
  try {
    if (has_nvidia_driver()) backend_of(Device::cuda());
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace detail

Device Device::best() { return cuda().available() ? cuda() : cpu(); }

Device Device::parse(std::string_view name) {
  if (name == "auto") return best();
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    const int index = detail::number_in<int>(name.substr(prefix.size())).value_or(-1);
    if (index >= 0) return cuda(index);
  }
  detail::fail<UsageError>("unknown device '{}'; choose from auto, cpu, cuda, cuda:N", name);
}

bool Device::available() const {
  try {
    detail::backend_of(*this);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Device::synchronize() const { detail::backend_of(*this).synchronize(); }

std::string to_string(Device device) {
  return device.kind == Device::Kind::cpu ? "cpu" : fmt::format("cuda:{}", device.index);
}

}  // namespace convoy
