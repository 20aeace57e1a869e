#include "tasks/metrics/confusion.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "graph/ranks.hpp"

namespace convoy::detail {
namespace {

double ratio(double part, int64_t whole) {
  return whole == 0 ? 0 : part / static_cast<double>(whole);
}

template <class Term>
auto sum_over_classes(const Confusion& confusion, const Term& term) {
  decltype(term(0) + 0) total = 0;
  for (int64_t label = 0; label < confusion.size(); ++label) total += term(label);
  return total;
}

int64_t total_of(const Confusion& confusion) {
  return sum_over_classes(confusion, [&](int64_t label) { return confusion.labelled(label); });
}

}  // namespace

Confusion::Confusion(std::vector<std::string> classes)
    : classes_(std::move(classes)),
      right_(size()),
      labelled_(size()),
      predicted_(size()),
      wrong_(size()) {}

void Confusion::add(int64_t truth, int64_t guess, int64_t count) {
  (truth == guess ? right_[truth] : wrong_[truth][guess]) += count;
  labelled_[truth] += count;
  predicted_[guess] += count;
}

void Confusion::pool(const Communicator& ranks) {
  if (ranks.size() == 1) return;
  std::vector<Entry> own = mixups();
  for (int64_t label = 0; label < size(); ++label) own.push_back({right_[label], label, label});
  *this = Confusion(classes_);
  for (const std::string& bytes :
       gather(ranks, "confusion",
              {reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Entry)})) {
    std::vector<Entry> entries(bytes.size() / sizeof(Entry));
    bytes.copy(reinterpret_cast<char*>(entries.data()), bytes.size());
    for (const auto& [count, truth, guess] : entries) add(truth, guess, count);
  }
}

int64_t Confusion::count(int64_t truth, int64_t guess) const {
  if (truth == guess) return right_[truth];
  const auto found = wrong_[truth].find(guess);
  return found == wrong_[truth].end() ? 0 : found->second;
}

std::vector<Confusion::Entry> Confusion::mixups() const {
  std::vector<Entry> entries;
  for (int64_t truth = 0; truth < size(); ++truth) {
    for (const auto& [guess, count] : wrong_[truth]) entries.push_back({count, truth, guess});
  }
  return entries;
}

double Confusion::precision(int64_t label) const {
  return ratio(count(label, label), predicted(label));
}

double Confusion::recall(int64_t label) const {
  return ratio(count(label, label), labelled(label));
}

double Confusion::iou(int64_t label) const {
  return ratio(count(label, label), labelled(label) + predicted(label) - count(label, label));
}

double Confusion::accuracy() const {
  return ratio(sum_over_classes(*this, [&](int64_t label) { return count(label, label); }),
               total_of(*this));
}

double Confusion::balanced_accuracy() const {
  return ratio(sum_over_classes(*this, [&](int64_t label) { return recall(label); }),
               sum_over_classes(*this, [&](int64_t label) { return labelled(label) > 0; }));
}

double Confusion::baseline_accuracy() const {
  int64_t largest = 0;
  for (int64_t label = 0; label < size(); ++label) largest = std::max(largest, labelled(label));
  return ratio(largest, total_of(*this));
}

double Confusion::mean_iou() const {
  const auto occurs = [&](int64_t label) { return labelled(label) + predicted(label) > 0; };
  return ratio(sum_over_classes(*this, [&](int64_t label) { return iou(label); }),
               sum_over_classes(*this, occurs));
}

}  // namespace convoy::detail
