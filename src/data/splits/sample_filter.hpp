// Tells the samples that a model has trained on, and does not give them away.
#pragma once

#include "data/splits/sample_keys.hpp"

namespace convoy::detail {

/// A cascade of Bloom filters (Larisch and others, 2017): each level holds the mistakes of the one
/// before, so it is exact on the samples that it was built from.
///
/// Pictures cannot be guessed, so it errs on one other in a million. Rows can, so it takes one in
/// eight of all possible rows for trained, and means something only for many rows at once.
class SampleFilter {
 public:
  /// `others` are the keys of samples that it must not take for trained, unless they are.
  SampleFilter(const SampleKeys& trained, std::vector<uint64_t> others);
  /// Throws if the text is damaged. docs/formats.md describes it.
  explicit SampleFilter(const std::string& text);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Population population() const { return population_; }

  [[nodiscard]] bool contains(uint64_t key) const;
  /// For each sample, whether it is a trained one or a copy. `are_known` says that it was built
  /// from these.
  [[nodiscard]] std::vector<bool> find(const SampleKeys& samples, bool are_known) const;

 private:
  [[nodiscard]] int64_t hashes_in(size_t level) const;
  [[nodiscard]] size_t bit_of(uint64_t key, size_t level, int64_t hash) const;
  [[nodiscard]] bool level_contains(size_t level, uint64_t key) const;
  void add_level(const std::vector<uint64_t>& keys);
  [[nodiscard]] bool is_beyond_chance(const SampleKeys& samples,
                                      const std::vector<int64_t>& telling, int64_t hits) const;

  Population population_;
  int64_t first_hashes_ = 0;
  std::vector<std::vector<bool>> levels_;
};

}  // namespace convoy::detail
