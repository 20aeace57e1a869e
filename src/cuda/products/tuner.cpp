#include "cuda/tuner.hpp"

#include <cstdlib>
#include <fstream>
#include <limits>

#include "cuda/runtime.hpp"
#include "graph/errors.hpp"

namespace convoy::detail::cuda {
namespace {

/// Each line is a rank and its key. The file is only ever appended to, so processes can share it.
std::filesystem::path choices_file() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache && *cache) return std::filesystem::path(cache) / "convoy/kernel-choices";
  return home ? std::filesystem::path(home) / ".cache/convoy/kernel-choices" : "";
}

}  // namespace

std::optional<Kernel> Tuner::choose(const KernelRequest& request, std::string_view library,
                                    int candidates, const Candidate& candidate) {
  if (!request.options.deterministic) {
    const std::string key = fmt::format("{}; {}; {}; {}", backend_->description(), library,
                                        to_string(request.op), fmt::join(request.inputs, ", "));
    if (const std::optional<int> rank = recall(key); rank && *rank >= 0 && *rank < candidates) {
      if (std::optional<Kernel> kernel = candidate(*rank)) return kernel;
    }
    if (request.options.tune) {
      auto best = fastest(request, candidates, candidate);
      if (!best) return std::nullopt;
      remember(key, best->first);
      return std::move(best->second);
    }
  }
  for (int rank = 0; rank < candidates; ++rank) {
    if (std::optional<Kernel> kernel = candidate(rank)) return kernel;
  }
  return std::nullopt;
}

std::optional<std::pair<int, Kernel>> Tuner::fastest(const KernelRequest& request, int candidates,
                                                     const Candidate& candidate) {
  constexpr int most_timed = 8;
  constexpr int runs_in_timing = 3;
  std::vector<std::shared_ptr<void>> memory;
  std::vector<void*> addresses;
  for (const Types* types : {&request.inputs, &request.outputs}) {
    for (const TensorType& type : *types) {
      addresses.push_back(memory.emplace_back(backend_->allocate(type.bytes())).get());
      // About 0.01 in every float type: zeros run faster than real data does.
      check(cudaMemsetAsync(addresses.back(), 0x3c, type.bytes(),
                            static_cast<cudaStream_t>(backend_->stream())),
            "filling memory");
    }
  }

  std::optional<std::pair<int, Kernel>> best;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (int rank = 0, timed = 0; rank < candidates && timed < most_timed; ++rank) {
    std::optional<Kernel> kernel = candidate(rank);
    if (!kernel) continue;
    try {
      const std::shared_ptr<void> workspace = backend_->allocate(kernel->workspace_bytes);
      const auto run = [&](Stream stream) {
        kernel->run({addresses.data(), addresses.data() + request.inputs.size(), workspace.get(),
                     stream, &backend_->fault()});
      };
      run(backend_->stream());
      const double seconds = backend_->time([&](Stream stream) {
        for (int i = 0; i < runs_in_timing; ++i) run(stream);
      });
      ++timed;
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      best.emplace(rank, *std::move(kernel));
    } catch (const Error&) {
      continue;  // one that cannot run, or whose workspace does not fit, is no candidate
    }
  }
  return best;
}

std::optional<int> Tuner::recall(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (!choices_) {
    choices_.emplace();
    std::ifstream file(choices_file());
    int rank = 0;
    for (std::string line; file >> rank >> std::ws && std::getline(file, line);) {
      (*choices_)[line] = rank;
    }
  }
  const auto found = choices_->find(key);
  return found == choices_->end() ? std::nullopt : std::optional(found->second);
}

void Tuner::remember(const std::string& key, int rank) {
  const std::scoped_lock lock(mutex_);
  if (choices_) (*choices_)[key] = rank;
  // A cache that cannot be written only costs the next run some time.
  const std::filesystem::path path = choices_file();
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::ofstream(path, std::ios::app) << fmt::format("{} {}\n", rank, key);
}

}  // namespace convoy::detail::cuda
