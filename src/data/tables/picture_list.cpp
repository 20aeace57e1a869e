#include "data/tables/picture_list.hpp"

#include <algorithm>
#include <array>

#include <map>
#include <numeric>
#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_survey.hpp"
#include "data/tables/tag_columns.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {
namespace {

/// Some cells, spread over the table.
std::vector<std::string> some_cells(const Table& table, int64_t column) {
  const int64_t count = std::min<int64_t>(table.count(), 32);
  std::vector<std::string> cells(count);
  for (int64_t i = 0; i < count; ++i) cells[i] = table.text(i * table.count() / count, column);
  return cells;
}

double share_of_cells(const Table& table, int64_t column, const auto& test) {
  const std::vector<std::string> cells = some_cells(table, column);
  return static_cast<double>(std::ranges::count_if(cells, test)) / std::ssize(cells);
}

bool is_named_for_files(const Table& table, int64_t column) {
  constexpr std::array words = {"file", "path", "image", "img", "picture", "photo"};
  const std::string name = lower_case(table.names()[column]);
  return std::ranges::any_of(
      words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

/// Bare names may match pictures by chance. So any folder is searched for them only if they are no
/// measurements, and the table has nothing else to learn from.
bool may_lie_anywhere(const Table& table, int64_t column) {
  if (has_picture_suffixes(table, column)) return true;
  if (!table.number(0, column) && is_named_for_files(table, column)) return true;
  if (table.number(0, column) && !is_named_like_an_identifier(table, column) &&
      !is_named_for_files(table, column))
    return false;
  std::vector<int64_t> others(table.width());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, column);
  return others.size() <= 1 ||
         (!table.number(0, column) && last_flag_columns(table, others) == others);
}

PictureFinder finder_for(const Table& table, int64_t column, const ReadOptions& options) {
  if (options.find_picture) return PictureFinder(options.find_picture);
  PictureFinder finder{Path(table.source())};
  if (may_lie_anywhere(table, column))
    finder.search_for(some_cells(table, column), options.is_beside_folders);
  return finder;
}

/// Gives a picture that has several rows the tags of them all.
void merge_rows_of_a_picture(Samples& samples) {
  std::map<std::string, int64_t> first_rows;
  std::vector<int64_t> kept;
  for (int64_t row = 0; row < samples.count(); ++row) {
    const auto [first, is_new] = first_rows.emplace(samples.pictures.name(row), row);
    if (is_new) {
      kept.push_back(row);
      continue;
    }
    std::vector<int64_t> both;
    std::vector<int64_t>& set = samples.tags.sets[first->second];
    std::ranges::set_union(set, samples.tags.sets[row], std::back_inserter(both));
    set = std::move(both);
  }
  samples = samples.select(kept);
}

/// Not every column may, because small numbers in any would match pictures named 1.png and 2.png.
bool may_hold_stems(const Table& table, int64_t column) {
  return (column == 0 && (table.width() <= 2 || !table.number(0, 0))) ||
         is_named_like_an_identifier(table, column) || is_named_for_files(table, column);
}

/// That a row's picture exists. The check notes its path in `files`.
RowCheck picture_check(const Table& table, int64_t column, const ReadOptions& options,
                       std::vector<std::string>& files) {
  files.resize(table.count());
  auto fault = [&table, column, &files, finder = finder_for(table, column, options)](
                   int64_t row) -> std::optional<std::string> {
    const std::string name = table.text(row, column);
    if (name.empty()) return "no picture is named";
    const std::optional<Path> file = finder.find(name);
    if (!file) return fmt::format("there is no picture '{}' in {}", name, finder.folders());
    files[row] = file->string();
    return std::nullopt;
  };
  return {column, std::move(fault)};
}

}  // namespace

bool has_picture_suffixes(const Table& table, int64_t column) {
  return share_of_cells(table, column, is_named_like_a_picture) >= 0.5;
}

std::optional<int64_t> find_picture_column(const Table& table, const ChosenRoles& roles,
                                           const ReadOptions& options, Warnings& warnings) {
  const auto share_found = [&](int64_t column) {
    const PictureFinder finder = finder_for(table, column, options);
    return share_of_cells(table, column,
                          [&](const std::string& name) { return finder.find(name).has_value(); });
  };
  for (int64_t column = 0; column < table.width(); ++column) {
    if (roles[column] || !has_picture_suffixes(table, column)) continue;
    if (share_found(column) > 0 || (table.width() <= 2 && !options.is_beside_folders))
      return column;
    // Measurements are often kept beside the names of the pictures that they came from.
    warnings.push_back(fmt::format(
        "{}, column {}: its pictures are not in {}, so the other columns are the inputs",
        table.source(), excerpt(table.names()[column]),
        PictureFinder(Path(table.source())).folders()));
  }
  for (int64_t column = 0; column < table.width(); ++column) {
    if (!roles[column] && may_hold_stems(table, column) && share_found(column) > 0.5) return column;
  }
  return std::nullopt;
}

std::optional<std::string> doubt_about_names(const Table& table, const ChosenRoles& roles) {
  namespace fs = std::filesystem;
  constexpr int most_entries = 20'000;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (roles[column] || !has_picture_suffixes(table, column)) continue;
    const Path name = Path(table.text(0, column)).filename();
    std::error_code error;
    fs::recursive_directory_iterator entry(Path(table.source()).replace_filename("."),
                                           fs::directory_options::skip_permission_denied, error);
    for (int seen = 0; !error && entry != fs::end(entry) && seen < most_entries;
         entry.increment(error), ++seen) {
      if (!entry->is_directory(error) || !fs::is_regular_file(entry->path() / name, error)) {
        error.clear();
        continue;
      }
      return fmt::format(
          "{}, column {}: its pictures lie in {}, which the names do not say; write their paths in "
          "full, give their folder to --inputs or, to learn from the other columns, give this one "
          "to --id",
          table.source(), excerpt(table.names()[column]),
          entry->path().lexically_normal().string());
    }
  }
  return std::nullopt;
}

void read_picture_list(const Table& table, int64_t column, std::optional<int64_t> partners,
                       const TargetReader& targets, const ReadOptions& options, Samples& samples) {
  std::vector<std::string> files;
  std::vector<std::string> paired;
  std::vector<RowCheck> checks = {picture_check(table, column, options, files)};
  if (partners) {
    checks.push_back(picture_check(table, *partners, options, paired));
    samples.are_masks = lower_case(table.names()[*partners]).find("mask") != std::string::npos;
  }
  checks.insert(checks.end(), targets.checks.begin(), targets.checks.end());
  const std::vector<int64_t> rows = sound_rows(table, checks, options.skip_bad, samples.skipped);
  samples.pictures = PictureSet(std::move(files)).select(rows);
  samples.paired = PictureSet(std::move(paired)).select(rows);
  targets.read(rows, samples);
  if (!samples.tags.empty()) merge_rows_of_a_picture(samples);
}

}  // namespace convoy::detail
