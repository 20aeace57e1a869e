// Knows samples by their contents, and tells copies from rows that are the same by chance.
#pragma once

#include "data/survey.hpp"

namespace convoy::detail {

/// What the targets of a table say of its rows with the same inputs.
enum class Recurrence : uint8_t {
  unknown,
  natural,  ///< Most rows have twins, whose targets differ, so they are observations of their own.
  oversampled,  ///< A class with few different rows repeats them far more than the others do.
};

/// How many samples some data has, how many of them differ, and why the others may not.
struct Population {
  int64_t count = 0;
  int64_t distinct = 0;
  Recurrence recurrence = Recurrence::unknown;
};

class SampleKeys {
 public:
  SampleKeys() = default;
  /// A table needs its format, of which only the roles count.
  SampleKeys(const SurveyedSamples& samples, const std::optional<TableFormat>& format);

  /// Of each one's inputs alone: a picture, or the input columns in the format's order.
  [[nodiscard]] const std::vector<uint64_t>& inputs() const { return inputs_; }
  /// With its label or numbers.
  [[nodiscard]] uint64_t whole(int64_t sample) const;
  /// A digest of its group, or `no_group`.
  [[nodiscard]] uint64_t group(int64_t sample) const {
    return groups_.empty() ? no_group : groups_[sample];
  }
  [[nodiscard]] int64_t count() const { return std::ssize(inputs_); }
  [[nodiscard]] bool are_rows() const { return !likelihoods_.empty(); }

  /// The keys of the inputs, sorted and each once.
  [[nodiscard]] std::vector<uint64_t> distinct() const;
  [[nodiscard]] Population population() const;
  /// Of all the samples, in any order.
  [[nodiscard]] int64_t fingerprint() const;

  /// The first of `length` samples in a row that have this fingerprint, as appending leaves them.
  [[nodiscard]] std::optional<int64_t> find_stretch(int64_t length, int64_t fingerprint) const;
  /// Whether so few targets recur that a row with the same one and the same inputs is a copy.
  [[nodiscard]] bool has_telling_targets() const;

  /// The chance that a new row has this one's inputs, if its columns are independent.
  [[nodiscard]] double likelihood(int64_t sample) const {
    return are_rows() ? likelihoods_[sample] : 0;
  }
  /// Whether data of that size would have the row by chance. Its twins are then no copies.
  [[nodiscard]] bool is_common(int64_t sample, Population among) const;

  /// For each of `others`, whether it is a copy of one of these, or of the same group.
  [[nodiscard]] std::vector<bool> find_copies(const SampleKeys& others) const;
  /// Flags those of `others` that share a group with one of these that is flagged.
  void flag_groups(const std::vector<bool>& flags, const SampleKeys& others,
                   std::vector<bool>& theirs) const;

 private:
  void add_column(const std::vector<uint64_t>& cells);
  [[nodiscard]] std::vector<uint64_t> wholes() const;
  [[nodiscard]] bool is_oversampled() const;
  [[nodiscard]] bool recurs_naturally() const;

  std::vector<uint64_t> inputs_;
  std::vector<uint64_t> targets_;
  std::vector<uint64_t> groups_;
  std::vector<double> likelihoods_;
};

/// The places of the flags that have this value.
std::vector<int64_t> places_of(const std::vector<bool>& flags, bool value);

}  // namespace convoy::detail
