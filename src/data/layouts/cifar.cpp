#include "data/layouts/finders.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/text_file.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t cifar_side = 32;
constexpr int64_t cifar_plane = cifar_side * cifar_side;

/// A record is one or two bytes of labels, and then a red, a green and a blue plane.
struct CifarVariant {
  std::string_view name;
  int64_t label_bytes;
  /// Which of those bytes is the label, and the file that names its values.
  int64_t label_place;
  size_t classes;
  std::string_view class_names;

  [[nodiscard]] int64_t record_bytes() const { return label_bytes + 3 * cifar_plane; }
};

constexpr CifarVariant cifar_10{"CIFAR-10", 1, 0, 10, "batches.meta.txt"};
constexpr CifarVariant cifar_100{"CIFAR-100", 2, 1, 100, "fine_label_names.txt"};
constexpr CifarVariant cifar_100_coarse{"CIFAR-100", 2, 0, 20, "coarse_label_names.txt"};

/// Without their file, the classes go by their numbers.
std::vector<std::string> read_class_names(const Path& path, const CifarVariant& variant) {
  if (std::filesystem::exists(path)) return read_names(path);
  std::vector<std::string> names;
  while (names.size() < variant.classes) names.push_back(std::to_string(names.size()));
  return names;
}

int64_t count_records(const Path& path, const CifarVariant& variant) {
  require_readable(path);
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path));
  if (bytes == 0 || bytes % variant.record_bytes() != 0) {
    fail("cannot read {}: it is truncated, or not {}: it has {} bytes, and a record takes {}",
         path.string(), variant.name, bytes, variant.record_bytes());
  }
  return bytes / variant.record_bytes();
}

Samples read_cifar(const std::vector<Path>& files, const CifarVariant& variant, TargetKind kind) {
  const std::vector<std::string> names =
      read_class_names(files[0].parent_path() / variant.class_names, variant);
  std::vector<int64_t> counts;
  int64_t total = 0;
  for (const Path& path : files) total += counts.emplace_back(count_records(path, variant));

  Tensor pictures = allocate_tensor({DType::u8, {total, 3, cifar_side, cifar_side}}, Device::cpu());
  auto* pixel = static_cast<char*>(address_of(pictures));
  std::vector<std::string> labels;
  std::string record(variant.record_bytes(), '\0');
  const char* planes = record.data() + variant.label_bytes;
  for (size_t file = 0; file < files.size(); ++file) {
    std::ifstream stream(files[file], std::ios::binary);
    for (int64_t index = 0; index < counts[file]; ++index) {
      if (!stream.read(record.data(), std::ssize(record))) {
        fail<FileError>("cannot read {}: reading it failed", files[file].string());
      }
      const size_t label = static_cast<uint8_t>(record[variant.label_place]);
      if (label >= names.size()) {
        fail("cannot read {}: picture {} has the label {}, but there are {} classes",
             files[file].string(), index, label, names.size());
      }
      labels.push_back(names[label]);
      for (int64_t place = 0; place < cifar_plane; ++place) {
        for (int channel = 0; channel < 3; ++channel) {
          *pixel++ = planes[channel * cifar_plane + place];
        }
      }
    }
  }
  const Path source = files.size() == 1 ? files[0] : files[0].parent_path() / "data_batch_*.bin";
  Samples samples{.pictures = PictureSet(source, std::move(pictures))};
  set_targets(samples, Labels::from_texts(labels), kind, source);
  return samples;
}

PartReader cifar_reader(Part part, const std::vector<Path>& files, bool has_100_classes) {
  const CifarVariant& usual = has_100_classes ? cifar_100 : cifar_10;
  std::vector<Path> sources = files;
  for (const CifarVariant& variant : {cifar_10, cifar_100, cifar_100_coarse}) {
    const Path names = files[0].parent_path() / variant.class_names;
    if (variant.name == usual.name && std::filesystem::exists(names)) sources.push_back(names);
  }
  return {part, fmt::format("{} binaries", usual.name), sources, [=](const ReadOptions& options) {
            const bool is_coarse =
                has_100_classes && std::ranges::count(options.columns.targets, "coarse") > 0;
            return read_cifar(files, is_coarse ? cifar_100_coarse : usual, options.targets);
          }};
}

}  // namespace

PartReaders find_cifar_files(const std::vector<Path>& files) {
  PartReaders readers;
  std::vector<Path> batches;
  for (const Path& path : files) {
    const std::string name = lower_case(path.filename().string());
    if (name.starts_with("data_batch_") && name.ends_with(".bin")) batches.push_back(path);
    if (name == "test_batch.bin") readers.push_back(cifar_reader(Part::test, {path}, false));
    if (name == "train.bin") readers.push_back(cifar_reader(Part::train, {path}, true));
    if (name == "test.bin") readers.push_back(cifar_reader(Part::test, {path}, true));
  }
  if (!batches.empty()) readers.push_back(cifar_reader(Part::train, batches, false));
  for (const Path& path : files) {
    if (readers.empty() && path.filename() == "data_batch_1") {
      fail("{} is from CIFAR's version for Python, which is pickled; get the binary version",
           path.string());
    }
  }
  return readers;
}

}  // namespace convoy::detail
