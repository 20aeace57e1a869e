#include "data/layouts/table_files.hpp"

#include <set>
#include "base/errors.hpp"
#include "base/text.hpp"
#include "convoy/error.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/part_column.hpp"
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

bool gives_targets(const PartReader& list, const LayoutChoices& choices) try {
  using enum LayoutChoices::Wish;
  const Samples samples =
      list.read({.columns = choices.columns, .skip_bad = true, .text = choices.text});
  if (choices.wish == rows) return !samples.target_columns.empty() && samples.paired.empty();
  return !samples.doubt &&
         (choices.wish == any ? !samples.target_columns.empty() : !samples.paired.empty());
} catch (const Error&) {
  return false;
}

/// The parts that a table's column names, unless the user has another use for it.
std::set<Part> parts_within(const Path& path, const LayoutChoices& choices) try {
  // This spares most tables a reading.
  const std::string start = lower_case(start_of_text_file(path, 1 << 20));
  const auto has = [&](std::string_view word) { return start.find(word) != std::string::npos; };
  if (!has_suffix(path, ".gz") && !has("train") && !has("val") && !has("test") && !has("dev"))
    return {};
  const Table table = read_table(path, {}, choices.text.encoding);
  const std::optional<PartColumn> found = find_part_column(table);
  if (!found) return {};
  const ColumnChoices& columns = choices.columns;
  for (const auto* names : {&columns.targets, &columns.ignore, &columns.categorical}) {
    if (std::ranges::count(*names, found->column, std::bind_front(column_called, table)) > 0)
      return {};
  }
  return {found->parts.begin(), found->parts.end()};
} catch (const Error&) {
  return {};  // reading it reports the cause
}

}  // namespace

bool has_table_of_targets(const Folder& folder, const LayoutChoices& choices) {
  const auto is_enough = [&](const PartReader& list) { return gives_targets(list, choices); };
  if (std::ranges::any_of(TableFiles(folder, choices.text).lists(), is_enough)) return true;
  const std::vector<Path> subfolders = folder.subfolders();
  const std::vector<PartFolder> parts = find_part_folders(folder);
  const auto train = std::ranges::find(parts, Part::train, &PartFolder::part);
  if (train != parts.end()) return has_table_of_targets(Folder(train->path), choices);
  return subfolders.size() == 1 && has_table_of_targets(Folder(subfolders[0]), choices);
}

PartReaders divide_by_column(PartReaders readers, const LayoutChoices& choices) {
  if (choices.is_for_format_1) return readers;
  const auto train = std::ranges::find(readers, Part::train, [](const PartReader& reader) {
    return reader.part.value_or(Part::train);
  });
  if (train == readers.end() || !is_named_like_a_table(train->sources[0])) return readers;
  const PartReader whole{{}, train->layout, train->sources, train->read};
  const std::set<Part> parts = parts_within(whole.sources[0], choices);
  if (parts.empty()) return readers;
  const auto only = [](Part part, PartReader reader) {
    reader.part = part;
    reader.read = [part, read_all = reader.read](ReadOptions options) {
      options.rows_of = part;
      return read_all(options);
    };
    return reader;
  };
  // Folders may have divided its rows already.
  int64_t own_readers = 0;
  for (PartReader& reader : readers) {
    const Part part = reader.part.value_or(Part::train);
    if (reader.sources[0] != whole.sources[0]) continue;
    ++own_readers;
    if (parts.contains(part)) reader = only(part, reader);
  }
  for (const Part part : parts) {
    if (own_readers == 1 && std::ranges::count(readers, part, &PartReader::part) == 0)
      readers.push_back(only(part, whole));
  }
  return one_for_each_part(std::move(readers));
}

PartReader table_reader(const Path& path, std::optional<Part> part) {
  return {part, std::string(table_layout), {path}, std::bind_front(read_table_samples, path)};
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
      reader.layout = picture_list_layout;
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
