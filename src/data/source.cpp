#include "data/source.hpp"

#include <algorithm>
#include <cctype>

#include "data/idx.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

/// The files of one part, by the text before "images" or "labels" in their names.
struct Pairing {
  Path pictures;
  Path labels;
};
using Pairings = std::map<std::string, Pairing>;

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

/// Names run like train-images-idx3-ubyte.gz or t10k-labels.idx1-ubyte. Where a file is there both
/// packed and unpacked, the unpacked one sorts first and is taken.
Pairings pair_idx_files(const Path& folder) {
  std::error_code error;
  std::vector<Path> paths(fs::directory_iterator(folder, error), {});
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(paths);
  Pairings pairings;
  for (const Path& path : paths) {
    const std::string name = lower_case(path.filename().string());
    if (name.starts_with('.') || name.find("idx") == std::string::npos ||
        fs::is_directory(path, error))
      continue;
    for (const auto& [word, member] :
         {std::pair{"images", &Pairing::pictures}, {"labels", &Pairing::labels}}) {
      const size_t at = name.rfind(word);
      if (at == std::string::npos) continue;
      if (Path& slot = pairings[name.substr(0, at)].*member; slot.empty()) slot = path;
    }
  }
  return pairings;
}

/// By the last word of the prefix. Data that names no part is training data.
Part part_named_by(std::string_view prefix) {
  constexpr std::string_view separators = "-_. ";
  prefix = prefix.substr(0, prefix.find_last_not_of(separators) + 1);
  const std::string_view word = prefix.substr(prefix.find_last_of(separators) + 1);
  if (word == "val" || word == "valid" || word == "validation") return Part::val;
  return word == "test" || word == "t10k" ? Part::test : Part::train;
}

}  // namespace

std::string_view to_string(Part part) {
  constexpr std::array names{"train", "val", "test"};
  return names.at(static_cast<size_t>(part));
}

DataSource::DataSource(const Path& path) : path_(path) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder) require_readable(path);
  const Path folder = is_folder ? path : (path.has_parent_path() ? path.parent_path() : ".");
  const std::string name = lower_case(path.filename().string());

  for (auto [prefix, files] : pair_idx_files(folder)) {
    if (!is_folder && !name.starts_with(prefix + "images")) continue;
    if (!is_folder) files.pictures = path;
    if (files.labels.empty()) {
      fail("{} has no labels: {}labels-idx1-ubyte is missing", files.pictures.string(), prefix);
    }
    if (files.pictures.empty()) {
      fail("{} has no pictures: {}images-idx3-ubyte is missing", files.labels.string(), prefix);
    }
    const auto [entry, is_new] =
        parts_.try_emplace(part_named_by(prefix), files.pictures, files.labels);
    if (!is_new) {
      fail("both {} and {} look like the {} part; name one file instead of the folder",
           entry->second.pictures.string(), files.pictures.string(), to_string(entry->first));
    }
  }
  if (parts_.empty()) {
    fail(
        "{} holds no data that Convoy reads: it looks for IDX files such as "
        "train-images-idx3-ubyte and train-labels-idx1-ubyte",
        path.string());
  }
}

std::vector<Part> DataSource::parts() const {
  std::vector<Part> found;
  found.reserve(parts_.size());
  for (const auto& [part, files] : parts_) found.push_back(part);
  return found;
}

std::optional<Part> DataSource::validation_part() const {
  if (has(Part::val)) return Part::val;
  return has(Part::test) ? std::optional(Part::test) : std::nullopt;
}

std::vector<Path> DataSource::files() const {
  std::vector<Path> paths;
  for (const auto& [part, files] : parts_)
    paths.insert(paths.end(), {files.pictures, files.labels});
  return paths;
}

Samples DataSource::load(Part part) const {
  if (!has(part)) fail("{} has no {} part", path_.string(), to_string(part));
  const Files& files = parts_.at(part);
  Samples samples{read_idx_pictures(files.pictures), read_idx_labels(files.labels)};
  if (samples.pictures.dim(0) != samples.count()) {
    fail("{} has {} pictures, but {} has {} labels", files.pictures.string(),
         samples.pictures.dim(0), files.labels.string(), samples.count());
  }
  return samples;
}

}  // namespace convoy::detail
