#include "data/annotations/box_table.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/annotations/box_columns.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/grid.hpp"
#include "data/tables/part_column.hpp"
#include "data/tables/picture_list.hpp"
#include "data/tables/tag_cells.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

/// The class of all boxes, where no column gives one.
const char* const only_class = "object";

/// Without the apostrophe by which `predict` keeps a spreadsheet from running it.
std::string as_it_was_meant(const std::string& cell) {
  const bool is_guarded = cell.starts_with('\'') && csv_cell(cell.substr(1)).starts_with("\"'") &&
                          !cell.starts_with("''");
  return is_guarded ? cell.substr(1) : cell;
}

std::optional<BoxColumns> box_columns_of(const Table& table) {
  if (table.has_header()) return box_columns_named({table.names().begin(), table.names().end()});
  for (int64_t row = 0; row < std::min(table.count(), sampled_rows); ++row) {
    std::vector<std::string> cells(table.width());
    for (int64_t column = 0; column < table.width(); ++column)
      cells[column] = table.text(row, column);
    if (auto columns = box_columns_like({cells.begin(), cells.end()})) return columns;
  }
  return std::nullopt;
}

std::optional<int64_t> picture_column_of(const Table& table, const BoxColumns& columns) {
  if (columns.picture && has_picture_suffixes(table, *columns.picture)) return columns.picture;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (has_picture_suffixes(table, column)) return column;
  }
  return columns.picture;
}

/// Until `settle_form`, a box holds its four numbers as the table has them.
class BoxTable {
 public:
  BoxTable(Table table, BoxColumns columns, int64_t pictures, const LayoutChoices& choices)
      : table_(std::move(table)), columns_(std::move(columns)) {
    set_.warnings = table_.warnings();
    for (const int64_t column : columns_.numbers) check_decimal_mark(table_, column, set_.warnings);
    const std::optional<PartColumn> parts = find_part_column(table_);
    choose_class_column(pictures, parts.has_value(), choices);
    std::unordered_map<std::string, size_t> places;
    for (int64_t row = 0; row < table_.count(); ++row) {
      const std::string name = as_it_was_meant(table_.text(row, pictures)),
                        place = table_.place(row);
      const std::string entry = "line " + place.substr(place.rfind(':') + 1);
      if (name.empty()) {
        set_.faults.push_back(entry + ": it names no picture");
        continue;
      }
      const auto [own, is_new] = places.emplace(name, set_.pictures.size());
      if (is_new) set_.pictures.push_back({name});
      if (is_new && parts) set_.parts.emplace_back(parts->parts[row]);
      BoxedPicture& picture = set_.pictures[own->second];
      try {
        if (parts && set_.parts[own->second] != parts->parts[row])
          fail("an earlier row puts the picture in another part");
        add_row(row, entry, picture);
      } catch (const Error& error) {
        picture.note_fault(entry, error.what());
      }
    }
  }

  BoxedPictures finish(const SizeOfPicture& size_of_picture) && {
    // Boxes in pixels cannot all end within the second pixel.
    are_normalized_ = count_boxes([](const Corners& at) {
                        return std::max({at.left, at.top, at.right, at.bottom}) > 1.5;
                      }) == 0;
    const BoxForm form = settle_form(size_of_picture);
    for (BoxedPicture& picture : set_.pictures) {
      picture.is_normalized = are_normalized_;
      for (DrawnBox& drawn : picture.boxes) drawn.box = corners_of(drawn.box, form);
    }
    return std::move(set_);
  }

 private:
  static Corners corners_of(const Corners& at, BoxForm form) {
    if (form == BoxForm::corners) return at;
    if (form == BoxForm::centre_and_sides)
      return box_centred_at(at.left, at.top, at.right, at.bottom);
    return {at.left, at.top, at.left + at.right, at.top + at.bottom};
  }

  [[nodiscard]] std::string name_of(int64_t column) const {
    return excerpt(table_.names()[column]);
  }

  void choose_class_column(int64_t pictures, bool has_parts, const LayoutChoices& choices) {
    std::vector<int64_t>& found = columns_.classes;
    std::erase(found, pictures);
    std::vector<int64_t> told;
    for (const std::string& name : choices.columns.targets) {
      if (!choices.may_not_fit || column_called(table_, name))
        told.push_back(find_column(table_, name));
    }
    if (!told.empty()) found = told;
    if (found.size() > 1) {
      fail<UsageError>(
          "{}: both {} and {} may be the boxes' classes; give --task detect, and choose one with "
          "--target",
          table_.source(), name_of(found[0]), name_of(found[1]));
    }
    const int64_t known = 1 + std::ssize(columns_.numbers) + (has_parts ? 1 : 0) +
                          std::ranges::count_if(std::array{columns_.height, columns_.width,
                                                           columns_.difficult, columns_.crowd},
                                                &std::optional<int64_t>::has_value);
    if (found.empty() && table_.width() > known) {
      set_.warnings.push_back(
          fmt::format("{}: no column is named for classes, so every box is an '{}'; --task detect "
                      "with --target "
                      "names a column",
                      table_.source(), only_class));
    }
  }

  [[nodiscard]] double coordinate(int64_t row, int64_t column) const {
    const std::optional<double> number = table_.number(row, column);
    if (!number) {
      fail("its column {} has {}, which is no finite number", name_of(column),
           excerpt(table_.text(row, column)));
    }
    return *number;
  }

  /// Four for each box, and none for a picture that shows only background.
  [[nodiscard]] std::vector<double> numbers_of(int64_t row) const {
    const auto is_missing = [&](int64_t column) { return means_missing(table_.text(row, column)); };
    std::vector<double> numbers;
    if (std::ranges::all_of(columns_.numbers, is_missing)) return numbers;
    if (columns_.numbers.size() > 1) {
      for (const int64_t column : columns_.numbers) numbers.push_back(coordinate(row, column));
      return numbers;
    }
    const std::string cell = table_.text(row, columns_.numbers[0]);
    for (const std::string& piece : pieces_of(cell, " ,;[]()"))
      numbers.push_back(parse_coordinate(piece).value_or(NAN));
    if (numbers.size() % 4 != 0 ||
        std::ranges::any_of(numbers, [](double number) { return std::isnan(number); }))
      fail("{} is not four finite numbers for each box", excerpt(cell));
    return numbers;
  }

  [[nodiscard]] int64_t side_of(int64_t row, std::optional<int64_t> column) const {
    if (!column || means_missing(table_.text(row, *column))) return 0;
    const double side = coordinate(row, *column);
    if (side < 0 || side > limits::picture_side)
      fail("its {} is no side of a picture", name_of(*column));
    return std::llround(side);
  }

  void add_row(int64_t row, const std::string& entry, BoxedPicture& picture) {
    const Size2 size{side_of(row, columns_.height), side_of(row, columns_.width)};
    if (size != Size2{0, 0}) {
      if (picture.size != Size2{0, 0} && picture.size != size) {
        fail("it is about a picture of {}, and an earlier row about one of {}",
             fmt::join(size, "x"), fmt::join(picture.size, "x"));
      }
      picture.size = size;
    }
    const std::vector<double> numbers = numbers_of(row);
    if (numbers.empty()) return;
    const auto is_set = [&](std::optional<int64_t> column) {
      return column && (table_.number(row, *column) == 1.0 ||
                        has_any({lower_case(table_.text(row, *column))}, {"true", "yes"}));
    };
    using enum LabelledBox::Kind;
    const auto kind = is_set(columns_.crowd)       ? crowd
                      : is_set(columns_.difficult) ? difficult
                                                   : plain;
    const std::string name = columns_.classes.empty()
                                 ? only_class
                                 : as_it_was_meant(table_.category(row, columns_.classes[0]));
    if (name.empty()) fail("it has a box, and no class");
    const auto [label, is_new] = labels_.emplace(name, static_cast<int32_t>(labels_.size()));
    if (is_new) set_.classes.names.push_back(name);
    for (size_t i = 0; i < numbers.size(); i += 4)
      picture.boxes.push_back({Corners::at(&numbers[i]), label->second, kind, entry});
  }

  [[nodiscard]] int64_t count_boxes(const std::function<bool(const Corners&)>& test) const {
    int64_t count = 0;
    for (const BoxedPicture& picture : set_.pictures)
      count += std::ranges::count_if(picture.boxes, test, &DrawnBox::box);
    return count;
  }

  /// Those of the forms in which nearly all boxes lie within their pictures, the right way round.
  /// A few pictures, spread over the table, are enough to tell.
  [[nodiscard]] std::vector<BoxForm> forms_that_fit(std::vector<BoxForm> forms,
                                                    const SizeOfPicture& size_of_picture) const {
    constexpr size_t enough_pictures = 256;
    constexpr double slack = 0.02;
    const size_t count = std::min(set_.pictures.size(), enough_pictures);
    std::map<BoxForm, int64_t> misfits;
    int64_t boxes = 0;
    for (size_t i = 0; i < count; ++i) {
      const BoxedPicture& picture = set_.pictures[i * set_.pictures.size() / count];
      Size2 size = are_normalized_ ? Size2{1, 1} : picture.size;
      if (size[0] == 0 || size[1] == 0) size = size_of_picture(picture.file);
      if (size[0] == 0) continue;
      const auto height = static_cast<double>(size[0]), width = static_cast<double>(size[1]);
      const Corners frame =
          box_centred_at(width / 2, height / 2, (1 + 2 * slack) * width, (1 + 2 * slack) * height);
      boxes += std::ssize(picture.boxes);
      for (const BoxForm form : forms) {
        misfits[form] += std::ranges::count_if(picture.boxes, [&](const DrawnBox& drawn) {
          const Corners box = corners_of(drawn.box, form);
          return box.empty() || box.within(frame) != box;
        });
      }
    }
    int64_t fewest = boxes;
    for (const BoxForm form : forms) fewest = std::min(fewest, misfits[form]);
    std::erase_if(forms, [&](BoxForm form) { return misfits[form] > 2 * fewest + boxes / 50; });
    return forms;
  }

  [[nodiscard]] BoxForm settle_form(const SizeOfPicture& size_of_picture) const {
    using enum BoxForm;
    const int64_t all = count_boxes([](const Corners&) { return true; });
    const BoxForm form = columns_.form;
    if (form == corners) {
      const int64_t reversed =
          count_boxes([](const Corners& at) { return at.right < at.left || at.bottom < at.top; });
      if (4 * reversed > all && reversed > 1) {
        fail(
            "{}: {} of its {} boxes end before they begin; if the columns hold a width and a "
            "height, name them x, y, w and h",
            table_.source(), reversed, all);
      }
    }
    if (all == 0 || (form != point_and_sides && form != unstated)) return form;
    // A point in pixels is the corner, as in COCO. YOLO's shares give the centre.
    std::vector forms{corner_and_sides};
    if (are_normalized_) forms.push_back(centre_and_sides);
    if (form == unstated) forms.push_back(corners);
    if (forms.size() > 1) forms = forms_that_fit(forms, size_of_picture);
    if (forms.size() == 1) return forms[0];
    if (forms.back() == centre_and_sides) {
      fail(
          "{}: its x and y may be the boxes' corners or their centres; put them in columns named "
          "xmin and ymin, or x_center and y_center",
          table_.source());
    }
    fail("{}: a box's last two numbers may be its far corner, or its width and height; {}",
         table_.source(),
         columns_.numbers.size() == 1
             ? fmt::format("rename the column {} to xyxy or xywh", name_of(columns_.numbers[0]))
             : "add a header that names them xmin, ymin, xmax and ymax, or x, y, w and h");
  }

  Table table_;
  BoxColumns columns_;
  BoxedPictures set_;
  std::unordered_map<std::string, int32_t> labels_;
  bool are_normalized_ = false;
};

}  // namespace

bool begins_like_box_table(std::string_view text) {
  const Grid grid(text, detect_separator(text), sampled_rows);
  for (int64_t row = 0; row < grid.count(); ++row) {
    std::vector<std::string_view> cells = grid.cells(row);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (box_columns_named(cells) || box_columns_like(cells)) return true;
  }
  return false;
}

BoxedPictures read_box_table(const Path& file, const LayoutChoices& choices,
                             const SizeOfPicture& size_of_picture) {
  // With any hint, a first row of numbers is data even if its class is a rare one.
  const Table table = with_known_marks(read_table(file, {.width = 1}, choices.text.encoding),
                                       {.text = choices.text});
  const std::optional<BoxColumns> columns = box_columns_of(table);
  const std::optional<int64_t> pictures =
      columns ? picture_column_of(table, *columns) : std::nullopt;
  if (!columns || !pictures) return {};
  return BoxTable(table, *columns, *pictures, choices).finish(size_of_picture);
}

}  // namespace convoy::detail
