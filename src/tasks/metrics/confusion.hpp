#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "convoy/communicator.hpp"

namespace convoy::detail {

/// How often each class was taken for each other. Its memory grows with the pairs that occur.
class Confusion {
 public:
  struct Entry {
    int64_t count;
    int64_t truth;
    int64_t guess;
  };

  explicit Confusion(std::vector<std::string> classes = {});

  void add(int64_t truth, int64_t guess, int64_t count = 1);
  /// Adds the counts of the other ranks.
  void pool(const Communicator& ranks);

  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  [[nodiscard]] int64_t size() const { return std::ssize(classes_); }
  [[nodiscard]] int64_t count(int64_t truth, int64_t guess) const;
  [[nodiscard]] int64_t labelled(int64_t truth) const { return labelled_[truth]; }
  [[nodiscard]] int64_t predicted(int64_t guess) const { return predicted_[guess]; }
  /// The pairs of different classes that have a count.
  [[nodiscard]] std::vector<Entry> mixups() const;

  /// Each is zero where it would divide by zero.
  [[nodiscard]] double precision(int64_t label) const;
  [[nodiscard]] double recall(int64_t label) const;
  [[nodiscard]] double iou(int64_t label) const;

  [[nodiscard]] double accuracy() const;
  /// The mean recall of the classes that have samples.
  [[nodiscard]] double balanced_accuracy() const;
  /// What always guessing the largest class scores.
  [[nodiscard]] double baseline_accuracy() const;
  /// The mean over the classes that were labelled or predicted.
  [[nodiscard]] double mean_iou() const;

 private:
  std::vector<std::string> classes_;
  std::vector<int64_t> right_, labelled_, predicted_;
  /// For each true class, by guess.
  std::vector<std::map<int64_t, int64_t>> wrong_;
};

}  // namespace convoy::detail
