#include "cuda/products/tuner.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>

#include "base/cache.hpp"
#include "base/errors.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {
namespace {

/// Each line is a choice and its key. The file is only ever appended to, so processes can share it.
std::filesystem::path choices_file() {
  const std::optional<std::filesystem::path> cache = cache_folder();
  return cache ? *cache / "kernel-choices" : "";
}

/// Times kernels on operands of its own.
class Trial {
 public:
  Trial(Backend& backend, const KernelRequest& request)
      : backend_(&backend), inputs_(request.inputs.size()) {
    for (const Types* types : {&request.inputs, &request.outputs}) {
      for (const TensorType& type : *types) {
        const int64_t bytes =
            type.is_native() ? type.bytes() : type.bytes() / type.dim(1) * type.pitch();
        addresses_.push_back(memory_.emplace_back(backend.allocate(bytes)).get());
        // About 0.01 in every float type: zeros run faster than real data does.
        check(cudaMemsetAsync(addresses_.back(), 0x3c, bytes,
                              static_cast<cudaStream_t>(backend.stream())),
              "filling memory");
      }
    }
  }

  /// Infinite for one that cannot run, or whose workspace does not fit.
  [[nodiscard]] double seconds(const Kernel& kernel) const try {
    const std::shared_ptr<void> workspace = backend_->allocate(kernel.workspace_bytes);
    const auto time = [&](int runs) {
      return backend_->time([&](Stream stream) {
        for (int i = 0; i < runs; ++i) {
          kernel.run({addresses_.data(), addresses_.data() + inputs_, workspace.get(), stream,
                      &backend_->fault()});
        }
      }) / runs;
    };
    return time(std::clamp(static_cast<int>(300e-6 / time(1)), 2, 16));
  } catch (const Error&) {
    return std::numeric_limits<double>::infinity();
  }

 private:
  Backend* backend_;
  size_t inputs_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<void*> addresses_;
};

/// Nothing if the supplier lacks that kernel, or has ranked its kernels anew since `version`.
std::optional<Kernel> kernel_of(const KernelChoice& choice, std::span<const Supplier> suppliers,
                                std::optional<size_t> version = {}) {
  const auto supplier = std::ranges::find(suppliers, choice.supplier, &Supplier::name);
  if (supplier == suppliers.end()) return std::nullopt;
  const Candidates candidates = supplier->ask();
  const bool is_there = choice.rank >= 0 && choice.rank < candidates.count;
  if (!is_there || version.value_or(candidates.version) != candidates.version) return std::nullopt;
  return candidates.at(choice.rank);
}

}  // namespace

std::optional<Kernel> Tuner::choose(const KernelRequest& request,
                                    std::span<const Supplier> suppliers) {
  if (const std::optional<KernelChoice>& pinned = request.options.pinned) {
    if (std::optional<Kernel> kernel = kernel_of(*pinned, suppliers)) return kernel;
  }
  if (!request.options.deterministic) {
    const std::string key = key_of(request);
    if (const std::optional<Choice> choice = recall(key)) {
      if (std::optional<Kernel> kernel = kernel_of(*choice, suppliers, choice->version))
        return kernel;
    }
    if (request.options.tune) {
      auto best = fastest(request, suppliers);
      if (!best) return std::nullopt;
      remember(key, best->first);
      return std::move(best->second);
    }
  }
  for (const Supplier& supplier : suppliers) {
    const Candidates candidates = supplier.ask();
    for (int rank = 0; rank < candidates.count; ++rank) {
      if (std::optional<Kernel> kernel = candidates.at(rank)) return kernel;
    }
  }
  return std::nullopt;
}

std::optional<std::pair<Tuner::Choice, Kernel>> Tuner::fastest(
    const KernelRequest& request, std::span<const Supplier> suppliers) {
  const Trial trial(*backend_, request);
  std::optional<std::pair<Choice, Kernel>> best;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const Supplier& supplier : suppliers) {
    const Candidates candidates = supplier.ask();
    for (int rank = 0, timed = 0; rank < candidates.count && timed < candidates.most_timed;
         ++rank) {
      std::optional<Kernel> kernel = candidates.at(rank);
      if (!kernel) continue;
      ++timed;
      const double seconds = trial.seconds(*kernel);
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      best.emplace(Choice{{supplier.name, rank}, candidates.version}, *std::move(kernel));
    }
  }
  return best;
}

bool Tuner::will_time(const KernelRequest& request) {
  const KernelOptions& options = request.options;
  return options.tune && !options.deterministic && !options.pinned && !recall(key_of(request));
}

std::string Tuner::remembered_supplier(const KernelRequest& request) {
  if (request.options.deterministic || request.options.pinned) return {};
  return recall(key_of(request)).value_or(Choice{}).supplier;
}

std::string Tuner::key_of(const KernelRequest& request) const {
  return fmt::format("{}; {}; {}", backend_->description(), to_string(request.op),
                     fmt::join(request.inputs, ", "));
}

std::optional<Tuner::Choice> Tuner::recall(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (!choices_) {
    choices_.emplace();
    std::ifstream file(choices_file());
    for (std::string line; std::getline(file, line);) {
      std::istringstream words(line);
      Choice choice;
      words >> choice.supplier >> choice.version >> choice.rank >> std::ws;
      if (std::string rest; std::getline(words, rest)) (*choices_)[rest] = choice;
    }
  }
  const auto found = choices_->find(key);
  return found == choices_->end() ? std::nullopt : std::optional(found->second);
}

void Tuner::remember(const std::string& key, const Choice& choice) {
  const std::scoped_lock lock(mutex_);
  if (choices_) (*choices_)[key] = choice;
  // A cache that cannot be written only costs the next run some time.
  const std::filesystem::path path = choices_file();
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::ofstream(path, std::ios::app)
      << fmt::format("{} {} {} {}\n", choice.supplier, choice.version, choice.rank, key);
}

}  // namespace convoy::detail::cuda
