#include "data/readers/source.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "data/readers/idx.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

struct Pairing {
  Path pictures;
  Path labels;
};

/// The words of a file's name, in lower case, without what differs between the forms of one part:
/// "Train-images.idx3-ubyte.gz" gives train, images, idx, ubyte.
std::vector<std::string> words_of(const Path& path) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : path.filename().string()) {
    if (std::string_view("-_. ").find(static_cast<char>(letter)) != std::string_view::npos) {
      words.emplace_back();
    } else if (words.back() != "idx" || !std::isdigit(letter)) {
      words.back() += static_cast<char>(std::tolower(letter));
    }
  }
  if (words.back() == "gz") words.pop_back();
  return words;
}

/// Pairs the files whose names differ only in "images" and "labels". Where a file is there both
/// packed and unpacked, the unpacked one sorts first and is taken.
std::map<std::vector<std::string>, Pairing> pair_idx_files(const Path& folder, const Path& named) {
  std::error_code error;
  std::vector<Path> paths(fs::directory_iterator(folder, error), {});
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(paths);
  std::map<std::vector<std::string>, Pairing> pairings;
  for (const Path& path : paths) {
    std::vector<std::string> words = words_of(path);
    if (words.empty() || words[0].empty() || std::ranges::count(words, "idx") == 0 ||
        fs::is_directory(path, error))
      continue;
    const bool is_pictures = std::erase(words, "images") > 0;
    if (!is_pictures && std::erase(words, "labels") == 0) continue;
    if (is_pictures && !named.empty() && path.filename() != named.filename()) continue;
    Path& slot = is_pictures ? pairings[words].pictures : pairings[words].labels;
    if (slot.empty()) {
      slot = path;
    } else if (path.string() != slot.string() + ".gz") {
      fail("{} and {} claim to be the same data; keep one of them", slot.string(), path.string());
    }
  }
  return pairings;
}

/// Data that names no part is training data.
Part part_named_in(const std::vector<std::string>& words) {
  for (const std::string& word : std::views::reverse(words)) {
    if (word == "train") break;
    if (word == "val" || word == "valid" || word == "validation") return Part::val;
    if (word == "test" || word == "t10k") return Part::test;
  }
  return Part::train;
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
  for (const auto& [words, files] : pair_idx_files(folder, is_folder ? Path() : path)) {
    if (files.pictures.empty() && !is_folder) continue;
    if (files.labels.empty()) {
      fail("{} has no labels: the file with 'labels' in place of 'images' is missing",
           files.pictures.string());
    }
    if (files.pictures.empty()) {
      fail("{} has no pictures: the file with 'images' in place of 'labels' is missing",
           files.labels.string());
    }
    const auto [entry, is_new] =
        parts_.try_emplace(part_named_in(words), files.pictures, files.labels);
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
