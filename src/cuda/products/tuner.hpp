#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "graph/backend.hpp"

namespace convoy::detail::cuda {

/// Chooses among a vendor's candidates for a request: by timing them when the plan is worth it,
/// and otherwise by the vendor's own ranking. Timed choices are remembered on disk.
class Tuner {
 public:
  /// Gives the candidate of that rank, or nothing if it cannot be used.
  using Candidate = std::function<std::optional<Kernel>(int rank)>;

  explicit Tuner(Backend& backend) : backend_(&backend) {}

  /// `library` names the vendor's library with its version.
  std::optional<Kernel> choose(const KernelRequest& request, std::string_view library,
                               int candidates, const Candidate& candidate);

 private:
  std::optional<int> recall(const std::string& key);
  void remember(const std::string& key, int rank);
  std::optional<std::pair<int, Kernel>> fastest(const KernelRequest& request, int candidates,
                                                const Candidate& candidate);

  Backend* backend_;
  std::mutex mutex_;
  std::optional<std::map<std::string, int>> choices_;
};

}  // namespace convoy::detail::cuda
