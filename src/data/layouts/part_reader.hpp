// What every layout gives: for each part that it finds, a way to read it later.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/layouts/names.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

struct PartReader {
  /// Nothing if no name says which part it is.
  std::optional<Part> part;
  std::string layout;
  /// The files and folders that it reads. The first stands for it in messages.
  std::vector<Path> sources;
  std::function<Samples(const ReadOptions&)> read;
  /// What lies beside its sources, and is read by no part.
  std::vector<Skipped> passed_over = {};
  Warnings warnings = {};
};

using PartReaders = std::vector<PartReader>;

/// Gives the samples these labels as the kind of target that is asked for: as they are, as the
/// numbers that they spell, or not at all. `source` is for the message if one is no number.
void set_targets(Samples& samples, Labels labels, TargetKind kind, const std::string& source);

/// Reads nothing, and throws a UsageError. Another layout may yet be chosen in its place.
std::function<Samples(const ReadOptions&)> refusal(std::string message);

/// Throws for a file that should have given a sample, unless the options let it be skipped.
void skip_or_refuse(Samples& samples, Skipped bad, const ReadOptions& options);

}  // namespace convoy::detail
