#include "data/tables/picture_list.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_survey.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {
namespace {

/// The share of some rows, spread over the table, whose cell passes the test.
double share_of_cells(const Table& table, int64_t column, const auto& test) {
  const int64_t count = std::min<int64_t>(table.count(), 32);
  double passed = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (test(table.text(i * table.count() / count, column))) ++passed;
  }
  return passed / count;
}

bool has_picture_suffixes(const Table& table, int64_t column) {
  return share_of_cells(table, column, is_named_like_a_picture) >= 0.5;
}

/// Not every column may, because small numbers in any would match pictures named 1.png and 2.png.
bool may_hold_stems(const Table& table, int64_t column) {
  static constexpr std::array words = {"file", "path", "image", "img", "picture", "photo"};
  const std::string name = lower_case(table.names()[column]);
  const auto mentions = [&](const char* word) { return name.find(word) != std::string::npos; };
  return (column == 0 && (table.width() <= 2 || !table.number(0, 0))) ||
         is_named_like_an_identifier(table, column) || std::ranges::any_of(words, mentions);
}

/// That a row's picture exists. The check notes its path in `files`.
RowCheck picture_check(const Table& table, int64_t column, std::vector<std::string>& files) {
  files.resize(table.count());
  auto fault = [&table, column, &files,
                finder = PictureFinder(table.source())](int64_t row) -> std::optional<std::string> {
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

std::optional<int64_t> find_picture_column(const Table& table, const ChosenRoles& roles,
                                           Warnings& warnings) {
  const PictureFinder finder(table.source());
  const auto share_found = [&](int64_t column) {
    return share_of_cells(table, column,
                          [&](const std::string& name) { return finder.find(name); });
  };
  for (int64_t column = 0; column < table.width(); ++column) {
    if (roles[column] || !has_picture_suffixes(table, column)) continue;
    if (table.width() <= 2 || share_found(column) > 0) return column;
    // Measurements are often kept beside the names of the pictures that they came from.
    warnings.push_back(fmt::format(
        "{}, column {}: its pictures are not in {}, so the other columns are the inputs",
        table.source(), excerpt(table.names()[column]), finder.folders()));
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
          "full or, to learn from the other columns, give this one to --id",
          table.source(), excerpt(table.names()[column]),
          entry->path().lexically_normal().string());
    }
  }
  return std::nullopt;
}

void read_picture_list(const Table& table, int64_t column, std::optional<int64_t> target,
                       const ReadOptions& options, Samples& samples) {
  std::vector<std::string> files;
  std::vector<std::string> partners;
  std::optional<TargetColumn> targets;
  std::vector<RowCheck> checks = {picture_check(table, column, files)};
  if (target && has_picture_suffixes(table, *target)) {
    checks.push_back(picture_check(table, *target, partners));
    samples.are_masks = lower_case(table.names()[*target]).find("mask") != std::string::npos;
  } else if (target) {
    checks.push_back(targets.emplace(table, *target, options).check());
  }
  const std::vector<int64_t> rows = sound_rows(table, checks, options.skip_bad, samples.skipped);
  samples.pictures = PictureSet(std::move(files)).select(rows);
  samples.paired = PictureSet(std::move(partners)).select(rows);
  if (targets) targets->read(rows, samples);
}

}  // namespace convoy::detail
