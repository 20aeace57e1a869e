#include "data/feeds/sampler.hpp"

#include <algorithm>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {

Sampler::Sampler(int64_t samples, int64_t reads)
    : order_{samples, std::min(reads, samples)},
      steps_in_epoch_(samples / order_.batch),
      own_{0, order_.batch} {}

Sampler Sampler::repeating(const std::vector<int64_t>& repeats, int64_t reads) {
  std::vector<int64_t> entries;
  for (int64_t i = 0; i < std::ssize(repeats); ++i) entries.insert(entries.end(), repeats[i], i);
  Sampler sampler(std::ssize(entries), reads);
  sampler.entries_ = std::move(entries);
  return sampler;
}

Sampler Sampler::balanced(const Labels& labels, int64_t reads) {
  // Beyond this, a class is too rare to learn and would only be learnt by heart.
  constexpr int64_t most_repeats = 100;
  const std::vector<int64_t> counts = labels.counts();
  const int64_t largest = std::ranges::max(counts);
  std::vector<int64_t> repeats;
  std::vector<int64_t> seen(counts.size());
  for (const int64_t label : labels.indices) {
    const int64_t share = std::min(largest, most_repeats * counts[label]);
    repeats.push_back((share + seen[label]++) / counts[label]);
  }
  const Sampler plain(std::ssize(repeats), reads);
  Sampler sampler = repeating(repeats, plain.reads());
  sampler.steps_in_epoch_ = plain.steps_in_epoch_;
  return sampler;
}

Tensor Sampler::trace_indices(Device device) {
  Trace& trace = *Trace::current();
  order_.stream = trace.next_stream();
  Tensor places = apply_op(order_, trace.clock(device));
  if (own_.count < reads()) places = slice(places, 0, own_.first, own_.first + own_.count);
  trace.set_split(places, true);
  if (entries_.empty()) return places;
  return apply_op(TakeRows{}, Tensor::from_values({order_.samples}, entries_, device), places);
}

int64_t Sampler::index_at(const int64_t* clock, int64_t read) const {
  const int64_t place = order_.index_at(clock, own_.first + read);
  return entries_.empty() ? place : entries_[place];
}

}  // namespace convoy::detail
