// A look at every picture of some samples, before any is used.
#pragma once

#include <map>
#include <vector>
#include "convoy/communicator.hpp"
#include "data/samples.hpp"
#include "data/targets/mask_census.hpp"
#include "graph/ranks.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct PictureFacts {
  static PictureFacts of(const Picture& picture);

  Size2 size{0, 0};
  int32_t channels = 0;
  DType depth = DType::u8;
  /// Of the file's own levels.
  float darkest = 0;
  float brightest = 0;
  uint32_t checksum = 0;
  /// The same for copies, even if one stores its grey as colour or has an alpha that hides nothing.
  uint64_t digest = 0;
  /// Whether it has missing data, and whether it has `Picture::padding`.
  bool has_gaps = false;
  bool is_padded = false;
};

/// What pictures have in common.
struct CONVOY_EXPORT PictureSummary {
  explicit PictureSummary(const std::vector<PictureFacts>& pictures);

  /// For each axis by itself.
  Size2 smallest{}, median{}, largest{};
  int64_t pixels = 0;
  /// The most that any has, so that nothing is lost.
  int64_t channels = 0;
  DType depth = DType::u8;
  /// For floats: the usual level of white that is next above their largest magnitude.
  double float_white = 1;
  /// Where white is 1, the top of the range that they use: less for 12 bits kept in 16, say.
  double peak = 1;
  /// Of the levels of `depth`, on their own scale.
  double largest_magnitude = 0;
  bool has_negatives = false;

  /// "grey pictures of 28x28"
  [[nodiscard]] std::string description() const;
};

/// Samples whose pictures have all been decoded once.
struct SurveyedSamples : Samples {
  std::vector<PictureFacts> facts;
  std::vector<PictureFacts> paired_facts;
  /// Of the samples that were surveyed, whatever has been selected since.
  MaskCensus masks;

  [[nodiscard]] SurveyedSamples select(const std::vector<int64_t>& indices) const;
  /// How the masks write their classes, and what those are called. `ignore` has such names.
  [[nodiscard]] CONVOY_EXPORT std::pair<MaskFormat, std::vector<std::string>> mask_format(
      const std::vector<std::string>& ignore) const;
  /// Depends on the contents and their order, and not on the files' names or formats.
  [[nodiscard]] uint32_t fingerprint() const;
  /// Whether any of the input pictures has missing data.
  [[nodiscard]] bool has_gaps() const;
};

/// Throws unless a target's sides are `scale` times its input's.
void require_paired_size(const Samples& samples, int64_t index, Size2 input, Size2 target,
                         int64_t scale);

/// An unreadable picture is an error or, with `skip_bad`, moves its sample to `skipped`.
/// Ranks decode a share of the files each, and all learn of the whole.
CONVOY_EXPORT SurveyedSamples survey(const Samples& samples, bool skip_bad,
                                     const Communicator& ranks = {});

// Lets ranks divide a survey between them.

/// The reason for each sample that cannot be read, by its index.
using Unreadable = std::map<int64_t, std::string>;

/// Compares the files' names and bytes.
void require_same_files(const Samples& samples, const Communicator& ranks);

/// Adds what the other ranks have found in their shares.
void pool_surveys(SurveyedSamples& surveyed, Unreadable& unreadable, Share own,
                  const Communicator& ranks);

}  // namespace convoy::detail
