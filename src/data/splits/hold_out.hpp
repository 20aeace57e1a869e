#pragma once

#include "data/splits/sample_keys.hpp"

namespace convoy::detail {

/// The data that a run was given, what it trained on, and how it kept samples out of training.
struct HoldOutRecord {
  /// Zero when the run held nothing out.
  double fraction = 0;
  int64_t seed = 0;
  /// Whether the samples that were held out only chose the weights, and `test` gave the score.
  bool only_tunes = false;
  /// Of the data before the split: in its order, and in any. A split of format 1 lacks the second.
  int64_t fingerprint = 0;
  std::optional<int64_t> contents = {};
  int64_t samples = 0;
  /// As text, the SampleFilter of this run, and those of the runs that it went on from.
  std::string trained = {};
  std::vector<std::string> inherited = {};
  /// The fingerprints of the other parts from which that first filter was built.
  std::vector<int64_t> scored = {};
  /// What format 1 has in place of filters: the checksums of a few training samples.
  std::vector<int64_t> marks = {};

  /// Whether they are the samples that the run was given, as far as its split depends on them.
  [[nodiscard]] bool is_of(const SurveyedSamples& data, const SampleKeys& keys) const;
  /// For each sample, whether this run or an earlier one has trained on it or a copy.
  [[nodiscard]] std::vector<bool> find_trained(const SampleKeys& keys) const;
  /// For each of the run's own samples, whether it is held out. Copies and groups stay together.
  /// Each class gives its fraction: at least one sample, but never its last, nor one that an
  /// earlier run saw.
  [[nodiscard]] std::vector<bool> choose_held_out(const Labels& labels,
                                                  const SampleKeys& keys) const;

  void attributes(auto& visit) {
    visit("fraction", fraction);
    visit("seed", seed);
    visit("only_tunes", only_tunes);
    visit("fingerprint", fingerprint);
    visit("contents", contents);
    visit("samples", samples);
    visit("trained", trained);
    visit("inherited", inherited);
    visit("scored", scored);
    visit("marks", marks);
  }
};

// How models and checkpoints of format 1 have split their data, and know it again.

/// How many samples a class of that size gives, in any format.
int64_t held_out_of(int64_t size, double fraction);

std::vector<bool> held_out_by_place(const Labels& labels, int64_t samples, double fraction,
                                    uint64_t seed);

/// Of the samples that are held out, those that are no copies of the others. This split never
/// claimed to know copies, so a row that may well recur by chance stays.
std::vector<int64_t> held_out_without_copies(const SampleKeys& keys,
                                             const std::vector<bool>& are_held);

/// Whether many of a model's marks are those of these samples. A table needs its format.
bool bear_marks(const SurveyedSamples& samples, const std::optional<TableFormat>& format,
                const std::vector<int64_t>& marks);

}  // namespace convoy::detail
