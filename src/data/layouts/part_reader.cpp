#include "data/layouts/part_reader.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

Numbers numbers_spelt_by(const Labels& labels, const std::string& source) {
  std::vector<double> spelt;
  for (const std::string& name : labels.names) {
    spelt.push_back(number_in<double>(name).value_or(NAN));
    if (!std::isfinite(spelt.back())) {
      fail("the targets must be numbers, but {} has the label '{}'", source, name);
    }
  }
  Numbers numbers{.names = {"label"}};
  numbers.values.reserve(labels.indices.size());
  for (const int64_t index : labels.indices) numbers.values.push_back(spelt[index]);
  return numbers;
}

}  // namespace

void set_targets(Samples& samples, Labels labels, TargetKind kind, const std::string& source) {
  if (kind == TargetKind::numbers) {
    samples.numbers = numbers_spelt_by(labels, source);
  } else if (kind != TargetKind::none) {
    samples.labels = std::move(labels);
  }
}

std::function<Samples(const ReadOptions&)> refusal(std::string message) {
  return
      [message = std::move(message)](const ReadOptions&) -> Samples { throw UsageError(message); };
}

void skip_or_refuse(Samples& samples, Skipped bad, const ReadOptions& options) {
  if (!options.skip_bad) {
    fail("cannot use {}: {}; --skip-bad leaves such files out", bad.file, bad.reason);
  }
  bad.is_unreadable = true;
  samples.skipped.push_back(std::move(bad));
}

}  // namespace convoy::detail
