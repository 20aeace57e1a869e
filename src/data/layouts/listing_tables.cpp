// Tables that list pictures which lie far from them, or under other paths than they give.
#include <algorithm>

#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/table_samples.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

bool lists_any_picture(const PartReader& reader, const LayoutChoices& choices) try {
  return !reader
              .read({.targets = TargetKind::none,
                     .skip_bad = true,
                     .text = choices.text,
                     .is_beside_folders = true})
              .pictures.empty();
} catch (const EncodingError&) {
  throw;  // it may hold the labels
} catch (const Error&) {
  if (choices.targets) throw;
  return false;
}

}  // namespace

PartReaders find_listing_tables(const SharedInventory& inventory) {
  constexpr size_t most_tables = 32;
  std::vector<std::string> tables =
      inventory->annotations({".csv", ".tsv", ".tab", ".csv.gz", ".tsv.gz", ".jsonl"});
  if (!inventory->choices().targets)
    std::erase_if(tables,
                  [](const std::string& table) { return is_named_for_records(stem_of(table)); });
  const PicturePlaces pictures = inventory->inputs();
  if (tables.empty() || tables.size() > most_tables || pictures.empty()) return {};
  const auto index = std::make_shared<const PictureIndex>(*inventory, pictures);
  PartReaders readers;
  for (const std::string& table : tables) {
    const auto find = [inventory, index, table](const std::string& name) -> std::optional<Path> {
      const std::optional<int64_t> place = index->find(name, table);
      return place ? std::optional<Path>(inventory->picture(*place)) : std::nullopt;
    };
    PartReader reader{part_of_file(*inventory, table),
                      std::string(picture_list_layout),
                      {table},
                      [table, find](ReadOptions options) {
                        options.find_picture = find;
                        return has_suffix(table, ".jsonl")
                                   ? read_samples_of(read_json_lines(table, options.text.encoding),
                                                     options)
                                   : read_table_samples(table, options);
                      }};
    if (lists_any_picture(reader, inventory->choices())) readers.push_back(std::move(reader));
  }
  return readers.empty() ? readers : one_for_each_part(std::move(readers));
}

}  // namespace convoy::detail
