#include "data/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/pictures/measurements.hpp"
#include "data/pictures/pixels.hpp"
#include "data/reading.hpp"

namespace convoy::detail {
namespace {

template <class T>
std::vector<T> chosen_from(const std::vector<T>& all, const std::vector<int64_t>& indices) {
  std::vector<T> chosen;
  if (all.empty()) return chosen;
  chosen.reserve(indices.size());
  for (const int64_t index : indices) chosen.push_back(all[index]);
  return chosen;
}

/// The first of `usual` that is at least `level`, or else the level itself.
double next_usual(std::initializer_list<double> usual, double level) {
  const auto* found = std::ranges::lower_bound(usual, level);
  return found == usual.end() ? level : *found;
}

/// A mask has its picture's size, and a target may be a whole number of times larger.
void require_matching_size(const SurveyedSamples& samples, int64_t i) {
  const Size2 input = samples.facts[i].size;
  const Size2 partner = samples.paired_facts[i].size;
  if (samples.are_masks) return require_paired_size(samples, i, input, partner, 1);
  if (partner == Region{.size = input}.scaled(partner[0] / input[0]).size) return;
  fail("{} is {}, which is neither the {} of {} nor a multiple of that", samples.paired.name(i),
       fmt::join(partner, "x"), fmt::join(input, "x"), samples.pictures.name(i));
}

template <class Pixel>
uint64_t digest_of_levels(std::span<Pixel> levels, int64_t channels) {
  std::vector<Pixel> greys;
  for (size_t i = 0; channels == 3 && i < levels.size(); i += 3) {
    if (levels[i] != levels[i + 1] || levels[i] != levels[i + 2]) break;
    greys.push_back(levels[i]);
  }
  return 3 * greys.size() == levels.size() ? digest_of(greys) : digest_of(levels);
}

/// All of them, if they are only bytes that were scaled to another depth.
template <class Pixel>
std::vector<uint8_t> bytes_behind(std::span<Pixel> levels) {
  std::vector<uint8_t> bytes;
  for (size_t i = 0; sizeof(Pixel) > 1 && i < levels.size(); ++i) {
    const float level = levels[i] / white_of<Pixel> * UINT8_MAX;
    if (!(level >= 0 && level <= UINT8_MAX && std::abs(level - std::round(level)) < 1e-4))
      return {};
    bytes.push_back(static_cast<uint8_t>(std::round(level)));
  }
  return bytes;
}

template <class Pixel>
uint64_t digest_of_picture(const Picture& picture) {
  const std::span<Pixel> levels = levels_of<Pixel>(picture.pixels);
  const int64_t channels = picture.pixels.dim(1);
  std::vector<uint8_t> bytes = bytes_behind(levels);
  const uint64_t digest = mix_digests(bytes.empty() ? digest_of_levels(levels, channels)
                                                    : digest_of_levels(std::span(bytes), channels),
                                      picture.pixels.dim(3));
  if (!picture.alpha.defined()) return digest;
  const std::span<Pixel> alpha = levels_of<Pixel>(picture.alpha);
  return std::ranges::min(alpha) == white_of<Pixel> ? digest
                                                    : mix_digests(digest, digest_of(alpha));
}

MaskCensus census_of(const Picture& mask, const std::string& name) {
  try {
    if (!is_grey_or_rgb(mask.pixels.dim(1)))
      fail("a mask is grey or colour, and it has {} channels", mask.pixels.dim(1));
    return MaskCensus(with_whole_levels(mask));
  } catch (const Error& error) {
    fail("cannot use {}: {}", name, error.what());
  }
}

/// Why each picture whose bands differ from most pictures' cannot be used. Grey and RGB may mix.
Unreadable with_other_bands(const PictureSet& pictures, const std::vector<PictureFacts>& facts,
                            const Unreadable& unread) {
  const auto bands_of = [](const PictureFacts& picture) {
    return is_grey_or_rgb(picture.channels) ? 3 : picture.channels;
  };
  std::map<int32_t, int64_t> votes;
  for (int64_t i = 0; i < std::ssize(facts); ++i) {
    if (unread.contains(i)) continue;
    ++votes[bands_of(facts[i])];
    if (facts[i].is_padded) ++votes[4];
  }
  Unreadable odd;
  if (votes.size() < 2) return odd;
  const int32_t usual =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  for (int64_t i = 0; i < std::ssize(facts); ++i) {
    const PictureFacts& picture = facts[i];
    if (unread.contains(i) || bands_of(picture) == usual || (picture.is_padded && usual == 4))
      continue;
    odd[i] = fmt::format("cannot use {}: it has {}, and most of the pictures {}", pictures.name(i),
                         counted(picture.channels, "channel"),
                         usual == 3 ? "are grey or colour" : fmt::format("have {}", usual));
  }
  return odd;
}

void warn_of_gaps(SurveyedSamples& samples) {
  const auto first = std::ranges::find_if(samples.facts, &PictureFacts::has_gaps);
  if (first == samples.facts.end()) return;
  samples.warnings.push_back(fmt::format(
      "found missing data (NaN or a no-data value) in {}, such as {}; a model takes it for the "
      "training pictures' mean",
      counted(std::ranges::count_if(samples.facts, &PictureFacts::has_gaps), "picture"),
      samples.pictures.name(first - samples.facts.begin())));
}

[[noreturn]] void refuse_unreadable(std::string_view reason) {
  fail("{}; --skip-bad leaves such files out", reason);
}

}  // namespace

PictureFacts PictureFacts::of(const Picture& picture) {
  const Tensor& pixels = picture.pixels;
  PictureFacts facts{size_of(pixels), static_cast<int32_t>(pixels.dim(1)), pixels.dtype()};
  facts.has_gaps = lacks_data(pixels);
  facts.is_padded = picture.padding.has_value();
  visit_depth(pixels.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    const std::span<Pixel> levels = levels_of<Pixel>(pixels);
    Pixel darkest = std::numeric_limits<Pixel>::max();
    Pixel brightest = std::numeric_limits<Pixel>::lowest();
    for (const Pixel level : levels) {
      darkest = std::min(darkest, level);  // in this order, both pass over NaN
      brightest = std::max(brightest, level);
    }
    if (darkest <= brightest) {
      facts.darkest = darkest;
      facts.brightest = brightest;
    }
    facts.digest = digest_of_picture<Pixel>(picture);
    facts.checksum = extend_checksum(0, levels);
    if (picture.alpha.defined())
      facts.checksum = extend_checksum(facts.checksum, levels_of<Pixel>(picture.alpha));
  });
  return facts;
}

PictureSummary::PictureSummary(const std::vector<PictureFacts>& pictures) {
  for (int axis = 0; axis < 2; ++axis) {
    std::vector<int64_t> sides;
    sides.reserve(pictures.size());
    for (const PictureFacts& picture : pictures) sides.push_back(picture.size.at(axis));
    std::ranges::sort(sides);
    smallest.at(axis) = sides.front();
    median.at(axis) = sides[sides.size() / 2];
    largest.at(axis) = sides.back();
  }
  std::map<DType, double> brightest;
  for (const PictureFacts& picture : pictures) {
    pixels += picture.size[0] * picture.size[1];
    channels = std::max<int64_t>(channels, picture.channels);
    depth = deeper(depth, picture.depth);
    has_negatives = has_negatives || picture.darkest < 0;
    brightest[picture.depth] =
        std::max<double>({brightest[picture.depth], picture.brightest, -picture.darkest});
  }
  largest_magnitude = brightest[depth];
  if (const double top = largest_magnitude; depth == DType::f32 && top > 0) {
    // Floats that should end at white often overshoot a little.
    float_white = next_usual({1, 255, 65535}, top / 1.5);
    if (top < float_white / 2) peak = top / float_white;
  }
  if (depth == DType::u16 && brightest.size() == 1) {
    peak = next_usual({255, 1023, 4095, 16383, 65535}, brightest[depth]) / 65535;
  }
}

std::string PictureSummary::description() const {
  const std::string kind =
      channels == 1 ? "grey" : (channels == 3 ? "colour" : fmt::format("{}-channel", channels));
  const std::string_view bits =
      depth == DType::u8 ? "" : (depth == DType::u16 ? "16-bit " : "float ");
  const std::string sizes = smallest == largest ? fmt::format("{}", fmt::join(median, "x"))
                                                : fmt::format("{} to {}", fmt::join(smallest, "x"),
                                                              fmt::join(largest, "x"));
  return fmt::format("{}{} pictures of {}", bits, kind, sizes);
}

SurveyedSamples SurveyedSamples::select(const std::vector<int64_t>& indices) const {
  return {Samples::select(indices), chosen_from(facts, indices), chosen_from(paired_facts, indices),
          masks};
}

std::pair<MaskFormat, std::vector<std::string>> SurveyedSamples::mask_format(
    const std::vector<std::string>& ignore) const {
  if (!mask_classes.empty()) return format_of_named_classes(mask_classes, ignore);
  const MaskFormat format = masks.format(ignore);
  return {format, format.class_names()};
}

uint32_t SurveyedSamples::fingerprint() const {
  uint32_t checksum = table.empty() ? 0 : table.fingerprint();
  for (const auto* pictures : {&facts, &paired_facts}) {
    for (const PictureFacts& picture : *pictures) {
      checksum = extend_checksum(checksum, std::span(&picture.checksum, 1));
    }
  }
  for_each_target_field([&](auto field) { checksum = (this->*field).checksum(checksum); });
  return checksum;
}

bool SurveyedSamples::has_gaps() const {
  return std::ranges::any_of(facts, &PictureFacts::has_gaps);
}

void require_paired_size(const Samples& samples, int64_t index, Size2 input, Size2 target,
                         int64_t scale) {
  const Size2 wanted = Region{.size = input}.scaled(scale).size;
  if (target == wanted) return;
  fail("{} is {}, but it must be {} to go with {}", samples.paired.name(index),
       fmt::join(target, "x"), fmt::join(wanted, "x"), samples.pictures.name(index));
}

SurveyedSamples survey(const Samples& samples, bool skip_bad, const Communicator& ranks) {
  const bool is_shared =
      ranks.size() > 1 && !samples.pictures.empty() && !samples.pictures.is_array();
  if (is_shared) require_same_files(samples, ranks);
  const Share own = Share::of(samples.pictures.count(), is_shared ? ranks : Communicator());
  SurveyedSamples surveyed{samples, std::vector<PictureFacts>(samples.pictures.count()),
                           std::vector<PictureFacts>(samples.paired.count())};
  std::mutex mutex;
  Unreadable unreadable;
  for_each_in_parallel(own.count, [&](int64_t k) {
    const int64_t i = own.first + k;
    try {
      surveyed.facts[i] = PictureFacts::of(samples.pictures.read(i));
      if (samples.paired.empty()) return;
      const Picture partner = samples.paired.read(i);
      surveyed.paired_facts[i] = PictureFacts::of(partner);
      require_matching_size(surveyed, i);
      if (!samples.are_masks && surveyed.paired_facts[i].has_gaps) {
        fail("cannot use {}: a target cannot have missing data (NaN or a no-data value)",
             samples.paired.name(i));
      }
      if (!samples.are_masks) return;
      const MaskCensus census = census_of(partner, samples.paired.name(i));
      const std::scoped_lock lock(mutex);
      surveyed.masks.add(census);
    } catch (const Error& error) {
      if (!skip_bad) refuse_unreadable(error.what());
      const std::scoped_lock lock(mutex);
      unreadable[i] = error.what();
    }
  });
  if (is_shared) pool_surveys(surveyed, unreadable, own, ranks);
  Unreadable odd = with_other_bands(samples.pictures, surveyed.facts, unreadable);
  odd.merge(with_other_bands(samples.paired, surveyed.paired_facts, unreadable));
  if (!odd.empty() && !skip_bad) refuse_unreadable(odd.begin()->second);
  unreadable.merge(odd);
  warn_of_gaps(surveyed);
  if (unreadable.empty()) return surveyed;

  std::vector<int64_t> readable;
  for (int64_t i = 0; i < samples.count(); ++i) {
    if (!unreadable.contains(i)) readable.push_back(i);
  }
  for (const auto& [index, reason] : unreadable)
    surveyed.skipped.push_back({samples.pictures.name(index), reason, true});
  return surveyed.select(readable);
}

}  // namespace convoy::detail
