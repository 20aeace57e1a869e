#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "graph/backend.hpp"

namespace convoy::detail::cuda {

/// Kernels for one request, in the order in which they are expected to be fast.
struct Candidates {
  int count = 0;
  /// Gives nothing for one that cannot be used.
  std::function<std::optional<Kernel>(int rank)> at = {};
  /// Of the library that ranked them.
  size_t version = 0;
  /// Of those that can be used.
  int most_timed = 8;
};

/// Where some candidates come from. Asking may load a library, so it is put off.
struct Supplier {
  /// One word.
  std::string name;
  std::function<Candidates()> ask;
};

/// Chooses a kernel for a request: by timing the candidates when the plan is worth it, and
/// otherwise the first that can be used. Timed choices are remembered on disk.
class Tuner {
 public:
  explicit Tuner(Backend& backend) : backend_(&backend) {}

  std::optional<Kernel> choose(const KernelRequest& request, std::span<const Supplier> suppliers);
  [[nodiscard]] bool will_time(const KernelRequest& request);
  /// Empty if `choose` has no earlier timing to go by.
  [[nodiscard]] std::string remembered_supplier(const KernelRequest& request);

 private:
  struct Choice : KernelChoice {
    size_t version = 0;
  };

  [[nodiscard]] std::string key_of(const KernelRequest& request) const;
  std::optional<Choice> recall(const std::string& key);
  void remember(const std::string& key, const Choice& choice);
  std::optional<std::pair<Choice, Kernel>> fastest(const KernelRequest& request,
                                                   std::span<const Supplier> suppliers);

  Backend* backend_;
  std::mutex mutex_;
  std::optional<std::map<std::string, Choice>> choices_;
};

}  // namespace convoy::detail::cuda
