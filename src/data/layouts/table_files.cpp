#include "data/layouts/table_files.hpp"

#include <set>
#include "base/errors.hpp"
#include "convoy/error.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/table_samples.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

PictureSet pictures_listed_in(const Path& table, const TextChoices& text) {
  try {
    return read_table_samples(table, {.targets = TargetKind::none,
                                      .skip_bad = true,
                                      .text = text,
                                      .is_beside_folders = true})
        .pictures;
  } catch (const EncodingError&) {
    throw;  // it may hold the labels
  } catch (const UsageError&) {
    throw;
  } catch (const Error&) {
    return {};  // it is reported if it turns out to be the data
  }
}

std::vector<int64_t> pictures_below(const Path& folder, const PictureSet& pictures) {
  std::vector<int64_t> indices;
  for (int64_t index = 0; index < pictures.count(); ++index) {
    if (is_within(pictures.name(index), folder)) indices.push_back(index);
  }
  return indices;
}

/// Columns of 0 and 1 beside class folders may only describe the pictures, as "blurry" does.
Samples read_list_beside_folders(const Path& table, const ReadOptions& options) {
  Samples samples = read_table_samples(table, options);
  const bool has_flags = options.targets == TargetKind::any && options.columns.targets.empty() &&
                         samples.target_columns.size() > 1;
  if (!samples.doubt && !has_flags) return samples;
  std::set<std::string> classes;
  for (int64_t index = 0; index < samples.pictures.count(); ++index)
    classes.insert(Path(samples.pictures.name(index)).parent_path().filename());
  const auto is_a_word = [](const std::string& name) {
    const NameWords tokens = tokens_of(name);
    return std::ranges::count(tokens, WordKind::other, kind_of_word) == std::ssize(tokens);
  };
  if (classes.size() < 2 || !std::ranges::all_of(classes, is_a_word)) return samples;
  samples.doubt = fmt::format(
      "{}; to learn the names of its pictures' folders ({}) instead, move the table away from them",
      samples.doubt.value_or(table.string() + " has columns of 0 and 1, which --task tag learns"),
      list_some(std::vector(classes.begin(), classes.end())));
  return samples;
}

}  // namespace

PartReader table_reader(const Path& path, std::optional<Part> part) {
  return {part, "a table", {path}, std::bind_front(read_table_samples, path)};
}

TableFiles::TableFiles(const Folder& folder, const TextChoices& text) {
  const bool could_list = folder.has(Folder::Kind::picture) || folder.has(Folder::Kind::folder);
  for (const Path& path : folder.other_files()) {
    const NameWords words = words_of(path.stem().native());
    // Competitions ship a sample submission, which lists the test pictures with made-up labels.
    if (!is_named_like_a_table(path) || has_any(words, {"submission"})) continue;
    PartReader reader = table_reader(path, part_named_in(words));
    PictureSet pictures = could_list ? pictures_listed_in(path, text) : PictureSet();
    if (pictures.empty()) {
      others_.push_back(std::move(reader));
    } else {
      reader.layout = "a table that lists pictures";
      reader.read = std::bind_front(read_list_beside_folders, path);
      reader.sources.push_back(folder.path());
      lists_.push_back({std::move(reader), std::move(pictures)});
    }
  }
}

PartReaders TableFiles::lists() const {
  PartReaders readers;
  for (const List& list : lists_) readers.push_back(list.reader);
  return readers;
}

std::optional<PartReader> TableFiles::list_of(const Path& folder) const {
  for (const List& list : lists_) {
    if (pictures_below(folder, list.pictures).empty()) continue;
    PartReader reader = list.reader;
    reader.read = [folder, read_all = reader.read](const ReadOptions& options) {
      const Samples all = read_all(options);
      return all.select(pictures_below(folder, all.pictures));
    };
    return reader;
  }
  return std::nullopt;
}

}  // namespace convoy::detail
