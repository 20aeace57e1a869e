// Text files with a picture and its targets on each line, in either order. They are read as tables.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/errors.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/pair_inspector.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/table_samples.hpp"
#include "data/tables/tag_cells.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

bool is_a_remark(std::string_view line) { return line.empty() || line.starts_with('#'); }

/// Whether most of its first lines name a picture, and say something of it.
bool begins_like_a_list(const std::string& file, const PictureIndex& index) {
  const std::string start = start_of_text_file(file, 1 << 12);
  int64_t lead = 0;
  for (const std::string_view line : lines_of(start)) {
    if (is_a_remark(line)) continue;
    const auto mention = index.find_in_line(line, file);
    lead += mention && !mention->rest.empty() ? 1 : -1;
  }
  return lead > 0;
}

class LabelList {
 public:
  LabelList(const Inventory& inventory, const PictureIndex& index, std::string file)
      : file_(std::move(file)) {
    const std::string text = read_text_file(file_, inventory.choices().text.encoding);
    const auto path_to = [&](int64_t picture) {
      namespace fs = std::filesystem;
      return fs::absolute(inventory.picture(picture))
          .lexically_normal()
          .lexically_relative(fs::absolute(file_).lexically_normal().parent_path())
          .string();
    };
    for (const std::string_view line : lines_of(text)) {
      Row& row = rows_.emplace_back();
      if (is_a_remark(line)) continue;
      const auto mention = index.find_in_line(line, file_);
      if (!mention) {
        // The table reports the missing picture. A first line that names none is a header.
        const std::vector<std::string> words = pieces_of(line, " \t,;");
        const auto name = std::ranges::find_if(words, is_named_like_a_picture);
        if (name != words.end() || !answers_.empty())
          row.picture = name == words.end() ? line : *name;
        continue;
      }
      const std::optional<int64_t> partner =
          is_named_like_a_picture(mention->rest) ? index.find(mention->rest, file_) : std::nullopt;
      row = {path_to(mention->picture), partner ? path_to(*partner) : std::string(mention->rest)};
      answers_.push_back(row.answer);
    }
    find_columns();
  }

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] bool has_several_columns() const { return width_ > 1; }

  /// Checksums and captions differ on every line.
  [[nodiscard]] bool may_hold_targets() const {
    constexpr size_t few = 4;
    const auto is_usable = [](const std::string& answer) {
      return spells_number(answer) || is_named_like_a_picture(answer);
    };
    return answers_.size() <= few || has_several_columns() ||
           std::ranges::all_of(answers_, is_usable) ||
           std::set(answers_.begin(), answers_.end()).size() < answers_.size();
  }

  [[nodiscard]] Table table() const {
    std::vector<std::vector<std::string>> lines;
    for (const auto& [picture, answer] : rows_) {
      std::vector<std::string>& cells = lines.emplace_back();
      if (picture.empty()) continue;
      cells = width_ > 1 ? pieces_of(answer, separators_) : std::vector{answer};
      cells.insert(cells.begin(), picture);
    }
    return table_of_rows(file_, {}, lines);
  }

 private:
  struct Row {
    std::string picture = {}, answer = {};
  };

  /// Spaces part columns only where there are numbers, since a label may have several words.
  void find_columns() {
    if (answers_.empty()) return;
    const std::vector<std::string> first = pieces_of(answers_.front(), separators_);
    const bool has_tabs = answers_.front().find('\t') != std::string::npos;
    if (has_tabs) separators_ = "\t";
    const auto width_of = [&](const std::string& answer) {
      return pieces_of(answer, separators_).size();
    };
    const size_t width = width_of(answers_.front());
    const bool is_even = std::ranges::count(answers_, width, width_of) == std::ssize(answers_);
    if (is_even &&
        (has_tabs || 2 * std::ranges::count_if(first, spells_number) > std::ssize(first)))
      width_ = std::max<size_t>(width, 1);
  }

  std::string file_;
  /// One for each line.
  std::vector<Row> rows_;
  std::vector<std::string> answers_;
  std::string_view separators_ = " \t";
  size_t width_ = 1;
};

Samples read_label_list(const Table& table, const ReadOptions& options) {
  Samples samples = read_samples_of(table, options);
  if (samples.paired.empty()) {
    if (table.width() > 2 && options.columns.targets.empty() &&
        options.targets != TargetKind::tags && samples.tags.empty() && !samples.doubt) {
      samples.doubt =
          fmt::format("{} has {} columns beside its pictures; name one with --target, from 2 to {}",
                      table.source(), table.width() - 1, table.width());
    }
    return samples;
  }
  samples.are_masks =
      names_a_mask(tokens_of(table.text(0, 1))) ||
      PairInspector().hold_masks({{samples.pictures.name(0), samples.paired.name(0)}});
  return samples;
}

std::vector<std::string> candidate_lists(const Inventory& inventory, std::optional<Part> part) {
  std::vector<std::string> files = inventory.annotations({".txt", ".lst"});
  if (inventory.choices().targets || files.empty()) return files;
  std::unordered_set<std::string_view> stems;
  for (const std::string& picture : inventory.listing().files) stems.insert(stem_of(picture));
  std::erase_if(files, [&](const std::string& file) {
    return stems.contains(stem_of(file)) || is_named_for_records(stem_of(file)) ||
           (part && part_of_file(inventory, file) != part);
  });
  return files;
}

}  // namespace

LabelLists find_label_lists(const Inventory& inventory, std::optional<Part> only) {
  const std::vector<std::string> files = candidate_lists(inventory, only);
  if (files.empty()) return {};
  const PictureIndex index(inventory, inventory.inputs());
  std::map<std::string, std::map<std::optional<Part>, LabelList>> sets;
  for (const std::string& file : files) {
    if (!begins_like_a_list(file, index)) continue;
    LabelList list(inventory, index, file);
    const std::optional<Part> part = part_of_file(inventory, file);
    if (part.value_or(Part::train) == Part::train && !list.may_hold_targets()) continue;
    auto& set = sets[set_of(file)];
    // Of `train.txt` and `trainval.txt`, the first is the part.
    if (const auto other = set.find(part);
        other == set.end() || file.size() < other->second.file().size())
      set.insert_or_assign(part, std::move(list));
  }
  const auto names_no_part = [](const auto& set) { return set.second.contains(std::nullopt); };
  if (!std::ranges::all_of(sets, names_no_part)) std::erase_if(sets, names_no_part);
  if (sets.empty()) return {};

  LabelLists found;
  const auto first_file = [](const auto& set) { return set.second.begin()->second.file(); };
  for (const auto& [part, list] : sets.begin()->second) {
    found.is_plain = found.is_plain && sets.size() == 1 && !list.has_several_columns();
    found.parts.push_back({part,
                           std::string(picture_list_layout),
                           {list.file()},
                           std::bind_front(read_label_list, list.table())});
    if (sets.size() == 1) continue;
    const std::string doubt = fmt::format(
        "both {} and {} list the pictures with targets; choose one, as in --targets '{}'",
        first_file(*sets.begin()), first_file(*std::next(sets.begin())),
        pattern_for_any_part(Path(first_file(*sets.begin())).filename().native()));
    found.parts.back().read = refusal(doubt);
  }
  return found;
}

}  // namespace convoy::detail
