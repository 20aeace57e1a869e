#include "data/layouts/array_samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/errors.hpp"
#include "data/layouts/part_reader.hpp"
#include "data/targets/class_matching.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

/// Pictures of one channel with no more different values than this are taken for masks.
constexpr size_t most_mask_values = 32;

/// Whether `holds(index, numbers)` for each sample. It reads no further than the first that fails.
template <class Predicate>
bool all_samples(const NpyArray& array, const Predicate& holds) {
  std::vector<double> numbers(array.sample_size());
  for (int64_t index = 0; index < array.count(); ++index) {
    array.read_sample(index, numbers);
    if (!holds(index, numbers)) return false;
  }
  return true;
}

template <class Visit>
void for_each_sample(const NpyArray& array, const Visit& visit) {
  all_samples(array, [&](int64_t index, const std::vector<double>& numbers) {
    visit(index, numbers);
    return true;
  });
}

std::vector<double> all_numbers(const NpyArray& array) {
  std::vector<double> all;
  all.reserve(array.count() * array.sample_size());
  for_each_sample(array, [&](int64_t, const std::vector<double>& numbers) {
    all.insert(all.end(), numbers.begin(), numbers.end());
  });
  return all;
}

struct ValueRange {
  double least = INFINITY;
  double greatest = -INFINITY;
  bool is_whole = true;
};

/// Throws for a value that f32 cannot hold as a finite number.
ValueRange range_of(const NpyArray& array) {
  ValueRange range;
  for_each_sample(array, [&](int64_t index, const std::vector<double>& numbers) {
    for (const double number : numbers) {
      if (!(std::abs(number) <= std::numeric_limits<float>::max())) {
        fail("{}[{}] holds {}, which is not a finite 32-bit number", array.source(), index, number);
      }
      range.least = std::min(range.least, number);
      range.greatest = std::max(range.greatest, number);
      range.is_whole = range.is_whole && number == std::trunc(number);
    }
  });
  return range;
}

/// For each run of `width` numbers, the place of its one among zeros. Nothing if any run differs.
template <class Place>
std::vector<Place> one_hot_places(const NpyArray& array, int64_t width) {
  std::vector<Place> places;
  const bool is_one_hot = all_samples(array, [&](int64_t, const std::vector<double>& numbers) {
    for (auto run = numbers.begin(); run != numbers.end(); run += width) {
      const auto one = std::find(run, run + width, 1.0);
      if (one == run + width || std::count(run, run + width, 0.0) != width - 1) return false;
      places.push_back(static_cast<Place>(one - run));
    }
    return true;
  });
  if (!is_one_hot) places.clear();
  return places;
}

/// The evidence, strongest first: the model's bands; one or three channels; a square picture; the
/// shorter axis.
bool has_channels_first(const Shape& shape, int64_t known) {
  const auto is_usual = [](int64_t channels) { return channels == 1 || channels == 3; };
  if (!is_usual(known) && (shape[1] == known) != (shape[3] == known)) return shape[1] == known;
  if (is_usual(shape[1]) != is_usual(shape[3])) return is_usual(shape[1]);
  if ((shape[1] == shape[2]) != (shape[2] == shape[3])) return shape[2] == shape[3];
  return shape[1] < shape[3];
}

NpyArray with_channels_last(NpyArray array, int64_t known = 0) {
  if (array.rank() == 4 && has_channels_first(array.shape(), known)) array.move_channels_last();
  return array;
}

int64_t channels_of(const NpyArray& array) { return array.rank() == 4 ? array.shape()[3] : 1; }

/// How an array's values become pixels.
struct Conversion {
  DType depth;
  double scale = 1;
};

/// The type gives pixels their scale. Where the file's type cannot settle it, the model does, and
/// only without one the values: a dark part of a 16-bit data set must not become 8-bit.
Conversion conversion_of(const NpyArray& array, bool are_masks, std::optional<PixelLevels> known) {
  using enum NpyArray::Kind;
  if (array.kind() == boolean) return {DType::u8, are_masks ? 1.0 : UINT8_MAX};
  if (array.kind() == natural && array.element_bytes() <= 2) {
    return {array.element_bytes() == 1 ? DType::u8 : DType::u16};
  }
  const auto [least, greatest, is_whole] = range_of(array);
  // Floats that are all 0 or 1 are black and white already.
  if (!is_whole || (array.kind() == real && greatest <= 1 && !are_masks)) {
    const bool are_deep_levels = known && known->depth == DType::u16 && greatest > UINT8_MAX;
    return {DType::f32, are_deep_levels ? 1.0 / UINT16_MAX : 1};
  }
  if (!known || are_masks) {
    if (least < 0 || greatest > UINT16_MAX) return {DType::f32};
    const bool is_16_bit = array.kind() == integer && array.element_bytes() == 2;
    return {is_16_bit || greatest > UINT8_MAX ? DType::u16 : DType::u8};
  }
  if (known->depth == DType::f32 && known->float_white > 1) return {DType::f32};
  const DType depth = known->depth == DType::u16 ? DType::u16 : DType::u8;
  const double white = depth == DType::u16 ? UINT16_MAX : UINT8_MAX;
  return least >= 0 && greatest <= white ? Conversion{depth} : Conversion{DType::f32, 1 / white};
}

template <class Pixel>
void convert_pixels(const NpyArray& array, double scale, const Tensor& pictures) {
  auto* pixel = static_cast<Pixel*>(address_of(pictures));
  for_each_sample(array, [&](int64_t, const std::vector<double>& numbers) {
    for (const double number : numbers) *pixel++ = static_cast<Pixel>(number * scale);
  });
}

/// `array` has its channels last, as tensors do.
PictureSet pictures_of(const NpyArray& array, bool are_masks, std::optional<PixelLevels> known) {
  const auto [depth, scale] = conversion_of(array, are_masks, known);
  const TensorType type(depth,
                        {array.count(), channels_of(array), array.shape()[1], array.shape()[2]});
  if (auto memory = scale == 1 ? array.memory_as(depth) : nullptr) {
    return {array.source(), tensor_with({type, Device::cpu(), memory})};
  }
  const Tensor pictures = allocate_tensor(type, Device::cpu());
  const auto convert =
      depth == DType::u8 ? convert_pixels<uint8_t>
                         : (depth == DType::u16 ? convert_pixels<uint16_t> : convert_pixels<float>);
  convert(array, scale, pictures);
  return {array.source(), pictures};
}

bool looks_like_masks(const NpyArray& array) {
  if (channels_of(array) != 1) return false;
  std::set<double> seen;
  return all_samples(array, [&](int64_t, const std::vector<double>& numbers) {
    return std::ranges::all_of(numbers, [&](double number) {
      return number == std::trunc(number) &&
             (!seen.insert(number).second || seen.size() <= most_mask_values);
    });
  });
}

void add_picture_targets(Samples& samples, const NpyArray& targets, bool are_named_masks,
                         std::optional<PixelLevels> levels) {
  const Shape& shape = targets.shape();
  if (samples.pictures.empty()) {
    fail("{} holds pictures of the shape {}, but its inputs are a table", targets.source(),
         to_string(shape));
  }
  const int64_t channels = channels_of(targets);
  if (channels > 1 && channels <= UINT8_MAX + 1) {
    if (const auto places = one_hot_places<uint8_t>(targets, channels); !places.empty()) {
      const Shape mask_shape{shape[0], 1, shape[1], shape[2]};
      samples.paired = {targets.source(), Tensor::from_values(mask_shape, places, Device::cpu())};
      samples.are_masks = true;
      return;
    }
  }
  samples.are_masks = are_named_masks || looks_like_masks(targets);
  samples.paired = pictures_of(targets, samples.are_masks, levels);
}

void add_text_targets(Samples& samples, const NpyArray& targets, TargetKind kind) {
  if (targets.sample_size() != 1) {
    fail("{} has the shape {}, but a sample takes one label", targets.source(),
         to_string(targets.shape()));
  }
  std::vector<std::string> texts;
  for (int64_t index = 0; index < targets.count(); ++index) {
    if (texts.emplace_back(targets.text(index)).empty()) {
      fail("{}[{}] is an empty label", targets.source(), index);
    }
  }
  set_targets(samples, Labels::from_texts(texts), kind, targets.source());
}

Labels labels_from(const std::vector<double>& numbers, const std::string& source) {
  constexpr double exact_limit = 0x1p53;
  std::vector<int64_t> whole;
  for (const double number : numbers) {
    if (number != std::trunc(number) || std::abs(number) > exact_limit) {
      fail("{}[{}] is {}, but labels are whole numbers or text", source, whole.size(), number);
    }
    whole.push_back(static_cast<int64_t>(number));
  }
  return Labels::from_numbers(whole);
}

/// Empty unless every number is 0 or 1.
Tags tags_in(const NpyArray& array) {
  Tags tags{numbered_classes(array.sample_size())};
  const bool has_flags = all_samples(array, [&](int64_t, const std::vector<double>& numbers) {
    std::vector<int64_t>& set = tags.sets.emplace_back();
    for (int64_t tag = 0; tag < std::ssize(numbers); ++tag) {
      if (numbers[tag] == 1) set.push_back(tag);
    }
    return std::ssize(set) + std::ranges::count(numbers, 0.0) == std::ssize(numbers);
  });
  return has_flags ? tags : Tags();
}

void add_number_targets(Samples& samples, const NpyArray& targets, TargetKind kind) {
  range_of(targets);  // refuses what is not finite
  const int64_t width = targets.sample_size();
  if (width > 1 && kind != TargetKind::numbers) {
    if (const auto places = one_hot_places<int64_t>(targets, width); !places.empty()) {
      samples.labels = Labels::from_numbers(places);
      return;
    }
    if (kind == TargetKind::labels) {
      fail("{} has {} numbers for each sample, and they are not one-hot labels", targets.source(),
           width);
    }
    samples.tags = tags_in(targets);
    if (!samples.tags.empty()) return;
    if (kind == TargetKind::tags)
      fail("{} has other numbers than 0 and 1, so it holds no tags", targets.source());
  }
  if (width == 1 && kind == TargetKind::tags) samples.tags = tags_in(targets);
  if (!samples.tags.empty()) return;
  std::vector<double> numbers = all_numbers(targets);
  if (kind == TargetKind::labels || kind == TargetKind::tags ||
      (kind == TargetKind::any && width == 1 && look_like_labels(numbers))) {
    samples.labels = labels_from(numbers, targets.source());
    return;
  }
  samples.numbers.values = std::move(numbers);
  for (int64_t column = 1; column <= width; ++column) {
    samples.numbers.names.push_back(width == 1 ? "y" : fmt::format("y{}", column));
  }
}

}  // namespace

Samples samples_of(NpyArray inputs, std::optional<PixelLevels> levels) {
  const int64_t channels = levels ? levels->channels : 0;
  if (inputs.rank() > 2)
    return {.pictures =
                pictures_of(with_channels_last(std::move(inputs), channels), false, levels)};
  const Shape shape{inputs.count(), inputs.sample_size()};
  return {.table = Table(inputs.source(),
                         Tensor::from_values(shape, all_numbers(inputs), Device::cpu()))};
}

void add_targets(Samples& samples, NpyArray targets, const ReadOptions& options,
                 bool are_named_masks) {
  if (targets.count() != samples.count()) {
    fail("{} has {} targets, but there are {} samples", targets.source(), targets.count(),
         samples.count());
  }
  if (targets.is_text()) {
    add_text_targets(samples, targets, options.targets);
  } else if (targets.rank() > 2 && targets.sample_size() > 1) {
    add_picture_targets(samples, with_channels_last(std::move(targets)), are_named_masks,
                        options.target_levels);
  } else {
    add_number_targets(samples, targets, options.targets);
  }
}

}  // namespace convoy::detail
