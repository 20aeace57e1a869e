#include "data/layouts/folder_doubts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/table_samples.hpp"
#include "graph/tensor_type.hpp"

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

/// Whether XML has the tags, or JSON the keys, that labelling tools give to shapes. The same words
/// in a caption or a class's name do not count.
bool mentions_shapes(std::string_view markup) {
  constexpr std::array names{"box"sv,      "bounding"sv,     "xmin"sv,     "x_min"sv,  "polygon"sv,
                             "points"sv,   "segmentation"sv, "regions"sv,  "shapes"sv, "objects"sv,
                             "coco_url"sv, "coordinates"sv,  "landmarks"sv};
  const std::string text = lower_case(markup);
  const auto is_a_name = [&](size_t at) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789_-";
    const size_t before = text.find_last_not_of(letters, at);
    const size_t after = text.find_first_not_of(letters, at);
    if (before == std::string::npos || after == std::string::npos) return false;
    const size_t next = text.find_first_not_of(' ', after + 1);
    return text[before] == '<' ||
           (text[after] == '"' && next != std::string::npos && text[next] == ':');
  };
  return std::ranges::any_of(names, [&](std::string_view name) {
    size_t at = text.find(name);
    while (at != std::string::npos && !is_a_name(at)) at = text.find(name, at + 1);
    return at != std::string::npos;
  });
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

/// Whether the objects in an XML file are all of the class that its own folder is named for.
bool names_its_folder(const Path& file) {
  constexpr std::string_view tag = "<name>";
  const std::string text = first_bytes(file, most_bytes);
  const NameWords folder = tokens_of(file.parent_path().filename().native());
  bool has_object = false;
  for (size_t at = text.find(tag, text.find("<object>")); at != std::string::npos;
       at = text.find(tag, at)) {
    at += tag.size();
    const NameWords name = tokens_of(text.substr(at, text.find('<', at) - at));
    if (std::ranges::search(folder, name).empty()) return false;
    has_object = true;
  }
  return has_object;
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

/// Whether a column is named for how a picture was taken or is stored.
bool is_named_for_metadata(std::string_view name) {
  return is_named_for_records(name) ||
         has_any(tokens_of(name), {"source", "date", "time", "timestamp", "camera", "width",
                                   "height", "channels", "bytes", "format", "split", "fold"});
}

/// A column of a table, in the rows that name a picture.
class Answers {
 public:
  void add(const std::string& cell, int64_t label) {
    ++rows_;
    cells_.insert(cell);
    if (label < 0) return;
    agrees_ = agrees_ && label_of_.emplace(cell, label).first->second == label &&
              cell_of_.emplace(label, cell).first->second == cell;
  }

  /// Whether it is the labels, under any names.
  [[nodiscard]] bool agrees() const { return agrees_; }

  /// Whether it holds categories or measurements, and not serial numbers, parts or free text.
  [[nodiscard]] bool could_be_learnt() const {
    const auto all_are = [&](const auto& test) { return std::ranges::all_of(cells_, test); };
    if (cells_.size() < 2 || all_are(names_a_part)) return false;
    if (cells_.size() == rows_ && all_are(is_whole_number)) return false;
    return 2 * cells_.size() <= rows_ || all_are(holds_numbers);
  }

 private:
  static bool names_a_part(std::string_view cell) {
    return part_named_in(words_of(cell)).has_value();
  }
  static bool is_whole_number(std::string_view cell) {
    return number_in<uint64_t>(cell).has_value();
  }
  static bool holds_numbers(std::string_view cell) {
    return std::ranges::all_of(split(cell, " "), is_number);
  }

  size_t rows_ = 0;
  std::set<std::string> cells_;
  std::map<std::string, int64_t> label_of_;
  std::map<int64_t, std::string> cell_of_;
  bool agrees_ = true;
};

/// What a table, a list or a JSON file says of the pictures.
class Listing {
 public:
  Listing(const Stems& stems, const Labels& labels) : stems_(&stems), labels_(&labels) {}

  void read_lines(const Cells& lines) {
    if (lines.empty()) return;
    const bool has_delimiter = lines.back().find_first_of(",;\t") != std::string_view::npos ||
                               lines.front().find_first_of(",;\t") != std::string_view::npos;
    Cells header;
    for (const std::string_view& line : lines) {
      const Cells cells = split(line, has_delimiter ? ",;\t\"" : " ");
      Row row;
      for (size_t i = 0; i < cells.size(); ++i) {
        row.emplace_back(i < header.size() ? std::string(header[i]) : std::to_string(i), cells[i]);
      }
      if (!add(row) && &line == &lines.front()) header = cells;
    }
  }

  /// A row is a record that names one picture, or a value whose key does.
  void read_json(const nlohmann::json& value, int depth = 0) {
    constexpr int deepest = 4;
    if (!value.is_structured() || depth > deepest) return;
    Row record;
    for (const auto& [key, item] : value.items()) {
      if (value.is_object() && stems_->find(key)) {
        Row row{{"", key}};
        for (const auto& [column, cell] : item.items()) row.emplace_back(column, text_of(cell));
        add(row);
        continue;
      }
      read_json(item, depth + 1);
      if (item.is_primitive()) record.emplace_back(key, text_of(item));
    }
    const auto names_a_picture = [&](const auto& cell) {
      return !is_number(cell.second) && stems_->find(cell.second);
    };
    if (std::ranges::count_if(record, names_a_picture) == 1) add(record);
  }

  /// Whether it has a row for a fair share of `expected` pictures. One that only has a row for each
  /// class lists the classes, whose numbers may happen to be pictures' names.
  [[nodiscard]] bool lists_pictures(size_t expected) const {
    return 4 * rows_ >= expected && rows_ > labels_->names.size();
  }

  [[nodiscard]] bool gives_other_answers() const {
    if (!labels_->empty() && std::ranges::any_of(std::views::values(columns_), &Answers::agrees)) {
      return false;
    }
    return std::ranges::any_of(columns_, [](const auto& column) {
      return !is_named_for_metadata(column.first) && column.second.could_be_learnt();
    });
  }

 private:
  /// Each cell follows its column's name.
  using Row = std::vector<std::pair<std::string, std::string>>;

  static std::string text_of(const nlohmann::json& value) {
    if (value.is_string()) return value.get<std::string>();
    return value.is_primitive() ? value.dump() : "";
  }

  /// Says whether the row names a picture.
  bool add(const Row& row) {
    if (row.empty()) return false;
    auto name = std::ranges::find_if(
        row, [](const auto& cell) { return is_named_like_a_picture(cell.second); });
    if (name == row.end()) {
      name = std::ranges::find_if(row, [&](const auto& cell) {
        return !is_number(cell.second) && stems_->find(cell.second);
      });
    }
    if (name == row.end()) name = row.begin();
    const std::optional<int64_t> picture = stems_->find(name->second);
    if (!picture || (picture == Stems::several && is_number(name->second))) return false;
    ++rows_;
    const int64_t label =
        picture == Stems::several || labels_->empty() ? -1 : labels_->indices[*picture];
    for (auto cell = row.begin(); cell != row.end(); ++cell) {
      if (cell != name) columns_[cell->first].add(cell->second, label);
    }
    return true;
  }

  const Stems* stems_;
  const Labels* labels_;
  size_t rows_ = 0;
  std::map<std::string, Answers> columns_;
};

/// Whether the file is larger than all the pictures together.
bool outweighs(const Path& file, const PictureSet& pictures) {
  std::error_code ignored;
  auto rest = static_cast<int64_t>(std::filesystem::file_size(file, ignored));
  for (int64_t i = 0; i < pictures.count() && rest > 0; ++i) {
    rest -= static_cast<int64_t>(std::filesystem::file_size(pictures.name(i), ignored));
  }
  return rest > 0;
}

std::string describe_list(const Path& file) {
  return fmt::format(
      "{} lists the pictures with answers that their folders do not give; to learn those, give as "
      "DATA a table or a text file of each picture's path and its answer",
      file.string());
}

std::string describe_data(const Path& file) {
  return fmt::format("{} may be the data, and not the pictures beside it; if so, give it as DATA",
                     file.string());
}

std::optional<std::string> doubt_about_file(const Path& file, const Samples& samples,
                                            const Stems& stems) {
  if (is_named_npz(file) && outweighs(file, samples.pictures)) return describe_data(file);
  // Beside pictures without labels, reading a table says best what is wrong with it.
  const bool is_table =
      !samples.labels.empty() && is_named_like_a_table(file) && !has_suffix(file, ".gz");
  if (!is_table && !has_any_suffix(file, {".txt", ".lst", ".json", ".jsonl"})) return std::nullopt;

  const std::string text = first_bytes(file, most_bytes);
  const Cells lines = has_suffix(file, ".json") ? Cells{text} : split(text, "\r\n");
  Listing listing(stems, samples.labels);
  if (has_any_suffix(file, {".json", ".jsonl"})) {
    for (const auto line : lines) listing.read_json(nlohmann::json::parse(line, nullptr, false));
  } else {
    listing.read_lines(lines);
  }
  const bool is_cut = text.size() == most_bytes;
  if (listing.lists_pictures(is_cut ? std::min(lines.size(), stems.size()) : stems.size())) {
    return listing.gives_other_answers() ? std::optional(describe_list(file)) : std::nullopt;
  }
  const bool is_data = is_table && std::ssize(lines) > 4 * samples.count();
  return is_data ? std::optional(describe_data(file)) : std::nullopt;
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
    const auto says_more = [&](const Path& file) {
      return annotates_its_picture(file) && !names_its_folder(file);
    };
    if (auto found = find_among_some(of_one, says_more)) return found;
  }
  return find_among_some(of_many, [&](const Path& file) { return annotates_many(file, stems); });
}

std::optional<std::string> find_rival_table(const std::vector<Path>& files,
                                            const Samples& samples) {
  if (files.empty()) return std::nullopt;
  const Stems stems(samples.pictures);
  for (const Path& file : files) {
    if (is_named_for_records(file.stem().native())) continue;
    if (auto doubt = doubt_about_file(file, samples, stems)) return doubt;
  }
  return std::nullopt;
}

}  // namespace convoy::detail
