#include "data/layouts/source.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/pictures/picture.hpp"
#include "data/tables/table_samples.hpp"

namespace convoy::detail {
namespace {

/// Of a file with several parts, the last is the one that a model has seen least of.
Samples read_last_part(const DataSource& source, const ReadOptions& options) {
  const std::vector<Part> parts = source.parts();
  Samples samples = source.load(parts.back(), options);
  if (parts.size() > 1) {
    samples.warnings.push_back(fmt::format("{} has several parts, of which only {} is read",
                                           source.path().string(), to_string(parts.back())));
  }
  return samples;
}

void group_by_paths(Samples& samples, const Path& data, const std::string& expression) {
  const PathPart group_in = path_part_finder(expression, "--group");
  const Path folder = is_directory(data) ? data : data.parent_path();
  samples.groups.assign(samples.count(), no_group);
  for (int64_t i = 0; i < samples.pictures.count() && !samples.pictures.is_array(); ++i) {
    const Path file = Path(samples.pictures.name(i)).lexically_normal();
    if (const auto group =
            group_in(file.lexically_proximate((folder / ".").lexically_normal()).native()))
      samples.groups[i] = digest_of(*group);
  }
}

}  // namespace

DataSource::DataSource(Path name, PartReaders parts) : path_(std::move(name)) {
  for (PartReader& reader : parts) {
    const Part part = reader.part.value_or(Part::train);
    readers_.emplace(part, std::move(reader));
  }
  if (readers_.empty()) {
    fail(
        "{} holds no data that Convoy reads: it looks for folders of pictures or videos, CSV and "
        "TSV tables, "
        ".npy and .npz arrays, IDX files and CIFAR's binaries",
        path_.string());
  }
}

std::vector<Part> DataSource::parts() const {
  std::vector<Part> found;
  found.reserve(readers_.size());
  for (const auto& [part, reader] : readers_) found.push_back(part);
  return found;
}

std::optional<Part> DataSource::validation_part() const {
  if (has(Part::val)) return Part::val;
  return has(Part::test) ? std::optional(Part::test) : std::nullopt;
}

std::string DataSource::layout(Part part) const { return reader_of(part).layout; }

std::vector<Path> DataSource::files() const {
  std::vector<Path> paths;
  for (const auto& [part, reader] : readers_) {
    for (const Path& source : reader.sources) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(source, ignored) &&
          std::ranges::count(paths, source) == 0) {
        paths.push_back(source);
      }
    }
  }
  return paths;
}

Samples DataSource::load(Part part, const ReadOptions& options) const {
  const PartReader& reader = reader_of(part);
  Samples samples = reader.read(options);
  if (samples.count() == 0) {
    const std::string example =
        samples.skipped.empty()
            ? ""
            : fmt::format(": {} files are skipped, such as {}, because {}", samples.skipped.size(),
                          samples.skipped[0].file, samples.skipped[0].reason);
    fail("{} gives no samples{}", reader.sources[0].string(), example);
  }
  if (options.columns.group && samples.groups.empty())
    group_by_paths(samples, path_, *options.columns.group);
  samples.labels.normalize(options.text.encoding);
  std::ranges::copy(reader.passed_over, std::back_inserter(samples.skipped));
  std::ranges::copy(reader.warnings, std::back_inserter(samples.warnings));
  return samples;
}

const PartReader& DataSource::reader_of(Part part) const {
  if (!has(part)) fail("{} has no {} part", path_.string(), to_string(part));
  return readers_.at(part);
}

Samples read_inputs(const Path& path, ReadOptions options) {
  options.targets = TargetKind::none;
  const TableFormat* format = options.format;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    Samples samples = read_plain_pictures(list_pictures(Folder(path)), options);
    if (samples.count() == 0) fail("{} holds no pictures", path.string());
    return samples;
  }
  require_readable(path);
  if (is_named_like_a_table(path)) return read_table_samples(path, options);
  if (is_named_npy(path) || is_named_npz(path) || !find_cifar_files({path}).empty()) {
    return read_last_part(DataSource(path), options);
  }
  if (is_named_like_a_picture(path) || holds_picture(path) ||
      (format == nullptr && undecoded_format_of(path))) {
    return {.pictures = PictureSet({path.string()})};
  }
  if (holds_idx_pictures(path)) return {.pictures = PictureSet(path, read_idx_pictures(path))};
  if (format != nullptr) return read_table_samples(path, options);
  fail("cannot read {}: it is not a picture, a table or a file of arrays, nor named like a video",
       path.string());
}

}  // namespace convoy::detail
