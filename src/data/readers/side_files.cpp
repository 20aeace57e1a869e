#include "data/readers/side_files.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "data/readers/array_files.hpp"
#include "data/readers/roles.hpp"
#include "data/tables/table_samples.hpp"
#include "graph/errors.hpp"
#include "graph/number_in.hpp"
#include "graph/text.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;
using Cells = std::vector<std::string_view>;

/// Only so many files of a kind are opened, and only so much of each is read.
constexpr size_t most_files = 16, most_bytes = 4 << 20;

Cells split(std::string_view text, std::string_view separators) {
  Cells cells;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    cells.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return cells;
}

bool is_number(std::string_view cell) { return number_in<double>(cell).has_value(); }

bool has_any_suffix(const Path& file, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](auto suffix) { return has_suffix(file, suffix); });
}

/// The pictures by their stems.
class Stems {
 public:
  explicit Stems(const PictureSet& pictures) {
    for (int64_t i = 0; i < pictures.count(); ++i) {
      const Path file = pictures.name(i);
      if (const auto [entry, is_new] = places_.emplace(file.stem(), i); !is_new) {
        entry->second = several;
      }
    }
  }

  static constexpr int64_t several = -1;

  [[nodiscard]] size_t size() const { return places_.size(); }

  /// The picture that a stem, a file's name or a path stands for.
  [[nodiscard]] std::optional<int64_t> find(std::string_view text) const {
    const Path name = text.substr(text.find_last_of("/\\") + 1);
    const auto found = places_.find(is_named_like_a_picture(name) ? name.stem() : name);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<std::string, int64_t> places_;
};

/// Whether XML or JSON has the keys that labelling tools give to shapes.
bool mentions_shapes(std::string_view markup) {
  constexpr std::array keys{"bbox"sv,    "bndbox"sv,    "bounding"sv,     "box2d"sv,
                            "\"box\""sv, "\"boxes\""sv, "<box "sv,        "xmin"sv,
                            "polygon"sv, "points"sv,    "segmentation"sv, "regions"sv,
                            "objects"sv, "shapes"sv,    "annotation"sv};
  const std::string text = lower_case(markup);
  return std::ranges::any_of(keys, [&](auto key) { return text.find(key) != std::string::npos; });
}

/// Whether a line has at least so many numbers, and little else.
bool has_line_of_numbers(std::string_view text, int64_t least) {
  return std::ranges::any_of(split(text, "\r\n"), [&](std::string_view line) {
    const Cells cells = split(line, " \t,;()[]");
    const int64_t numbers = std::ranges::count_if(cells, is_number);
    return numbers >= least && 2 * numbers > std::ssize(cells);
  });
}

/// Of a file that goes with one picture. Captions and editors' sidecars are no annotations.
bool annotates_its_picture(const Path& file) {
  if (has_any_suffix(file, {".mat", ".npy", ".npz", ".h5", ".flo", ".roi"})) return true;
  if (has_suffix(file, ".xmp")) return false;
  const std::string text = first_bytes(file, most_bytes);
  if (text.find('\0') != std::string::npos) return false;
  const size_t start = text.find_first_of("<{[");
  const bool is_markup = start < 8;  // after a byte-order mark or blanks
  return (is_markup && mentions_shapes(text)) || (!is_markup && has_line_of_numbers(text, 1));
}

bool annotates_many(const Path& file, const Stems& stems) {
  constexpr int64_t box_numbers = 4;
  const std::string text = first_bytes(file, most_bytes);
  if (has_suffix(file, ".txt")) return has_line_of_numbers(text, box_numbers);
  return mentions_shapes(text) && std::ranges::any_of(split(text, "\"'<>"), [&](auto cell) {
           return is_named_like_a_picture(cell) && stems.find(cell);
         });
}

bool names_annotations(const Path& name) {
  return has_kind(tokens_of(name.native()), WordKind::annotation);
}

bool may_annotate_many(const Path& file) {
  return has_any_suffix(file, {".json", ".jsonl", ".xml"}) ||
         (has_suffix(file, ".txt") && names_annotations(file.stem()));
}

std::optional<Path> find_among_some(const std::vector<Path>& files, const auto& test) {
  const size_t count = std::min(files.size(), most_files);
  for (size_t i = 0; i < count; ++i) {
    if (const Path& file = files[i * files.size() / count]; test(file)) return file;
  }
  return std::nullopt;
}

/// A column of a table, in the rows that name a picture.
class Answers {
 public:
  void add(std::string_view cell, int64_t label) {
    ++rows_;
    cells_.insert(cell);
    if (label < 0) return;
    agrees_ = agrees_ && label_of_.emplace(cell, label).first->second == label &&
              cell_of_.emplace(label, cell).first->second == cell;
  }

  /// Whether it is the labels, under any names.
  [[nodiscard]] bool agrees() const { return agrees_; }
  /// Whether it only numbers the rows, or names their parts.
  [[nodiscard]] bool is_bookkeeping() const {
    return (cells_.size() == rows_ && std::ranges::all_of(cells_, is_whole_number)) ||
           std::ranges::all_of(cells_,
                               [](auto cell) { return part_named_in(words_of(cell)).has_value(); });
  }

 private:
  static bool is_whole_number(std::string_view cell) {
    return number_in<uint64_t>(cell).has_value();
  }

  size_t rows_ = 0;
  std::set<std::string_view> cells_;
  std::map<std::string_view, int64_t> label_of_;
  std::map<int64_t, std::string_view> cell_of_;
  bool agrees_ = true;
};

/// Nothing unless most lines name a picture; then whether they give other answers than its label.
std::optional<bool> gives_other_answers(const Cells& lines, const Stems& stems,
                                        const Labels& labels) {
  const bool has_delimiter = lines.back().find_first_of(",;\t") != std::string_view::npos ||
                             lines.front().find_first_of(",;\t") != std::string_view::npos;
  std::map<size_t, Answers> columns;
  size_t listed = 0;
  for (const std::string_view line : lines) {
    const Cells cells = split(line, has_delimiter ? ",;\t\"" : " ");
    auto name = std::ranges::find_if(cells, is_named_like_a_picture);
    if (name == cells.end()) {
      name = std::ranges::find_if(cells,
                                  [&](auto cell) { return !is_number(cell) && stems.find(cell); });
    }
    if (name == cells.end()) name = cells.begin();
    const std::optional<int64_t> picture = cells.empty() ? std::nullopt : stems.find(*name);
    if (!picture || (picture == Stems::several && is_number(*name))) continue;
    ++listed;
    const int64_t label =
        picture == Stems::several || labels.empty() ? -1 : labels.indices[*picture];
    for (auto cell = cells.begin(); cell != cells.end(); ++cell) {
      if (cell != name) columns[cell - cells.begin()].add(*cell, label);
    }
  }
  if (4 * listed < std::min(lines.size(), stems.size())) return std::nullopt;
  const auto answers = std::views::values(columns);
  return (labels.empty() || std::ranges::none_of(answers, &Answers::agrees)) &&
         !std::ranges::all_of(answers, &Answers::is_bookkeeping);
}

/// JSON has no columns to compare, but a list of the same labels would name the classes.
bool lists_without_classes(std::string_view json, const Stems& stems, const Labels& labels) {
  const int64_t listed = std::ranges::count_if(split(json, "\""), [&](auto cell) {
    return is_named_like_a_picture(cell) && stems.find(cell);
  });
  return 4 * listed >= std::ssize(stems) &&
         std::ranges::none_of(labels.names, [&](const auto& name) {
           return json.find('"' + name + '"') != std::string_view::npos ||
                  json.find(name + '/') != std::string_view::npos;
         });
}

std::string describe_list(const Path& file) {
  return fmt::format(
      "{} lists the pictures with answers that their folders do not give; to learn those, give as "
      "DATA a CSV table of each picture's path and its answer",
      file.string());
}

}  // namespace

std::optional<Path> find_annotations(const std::vector<Path>& files, const PictureSet& pictures) {
  if (files.empty()) return std::nullopt;
  const Stems stems(pictures);
  std::vector<Path> of_one, of_many;
  for (const Path& file : files) {
    const bool has_a_stem = stems.find(file.stem().native()).has_value();
    if (has_a_stem || names_annotations(file.parent_path().filename())) of_one.push_back(file);
    if (!has_a_stem && may_annotate_many(file)) of_many.push_back(file);
  }
  if (4 * std::ssize(of_one) >= pictures.count()) {
    if (auto found = find_among_some(of_one, annotates_its_picture)) return found;
  }
  return find_among_some(of_many, [&](const Path& file) { return annotates_many(file, stems); });
}

std::optional<std::string> find_rival_table(const std::vector<Path>& files,
                                            const Samples& samples) {
  if (files.empty()) return std::nullopt;
  const Stems stems(samples.pictures);
  const bool has_labels = !samples.labels.empty();
  for (const Path& file : files) {
    if (has_any_suffix(file, {".json", ".jsonl"}) &&
        lists_without_classes(first_bytes(file, most_bytes), stems, samples.labels)) {
      return describe_list(file);
    }
    // Beside pictures without labels, reading a table says best what is wrong with it.
    const bool is_table = has_labels && is_named_like_a_table(file) && !has_suffix(file, ".gz") &&
                          !has_any(words_of(file.stem().native()), {"submission"});
    bool is_data = is_named_npz(file);
    if (is_table || has_any_suffix(file, {".txt", ".lst"})) {
      const std::string text = first_bytes(file, most_bytes);
      const Cells lines = split(text, "\r\n");
      if (lines.empty()) continue;
      const std::optional<bool> differs = gives_other_answers(lines, stems, samples.labels);
      if (differs == true) return describe_list(file);
      is_data = is_table && !differs && std::ssize(lines) > samples.count() + 1;
    }
    if (is_data) {
      return fmt::format(
          "{} may be the data, and not the pictures beside it; if so, give it as DATA",
          file.string());
    }
  }
  return std::nullopt;
}

}  // namespace convoy::detail
