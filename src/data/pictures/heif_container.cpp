#include "data/pictures/heif_container.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "data/pictures/binary_fields.hpp"

namespace convoy::detail {
namespace {

/// Of the boxes in one place, and of all items' properties. A phone's file has hundreds.
constexpr size_t most_heif_parts = 1 << 17;

struct HeifBox {
  std::string_view type;
  /// With its header, and without. Both are parts of the file.
  std::string_view whole, body;

  [[nodiscard]] BinaryFields fields() const { return {body, std::endian::big}; }
  /// The following three are for a box that begins with a version and flags.
  [[nodiscard]] uint32_t version() const { return fields().u8(0); }
  [[nodiscard]] size_t id_bytes() const { return version() == 0 ? 2 : 4; }
  [[nodiscard]] std::string_view after_flags() const {
    return as_chars(fields().bytes(4, 0), body.size() - 4);
  }
};

/// Stops at what is no box: phones append data in formats of their own.
std::vector<HeifBox> heif_boxes_in(std::string_view bytes) {
  std::vector<HeifBox> boxes;
  while (bytes.size() >= 8) {
    const BinaryFields fields(bytes, std::endian::big);
    const std::string_view type = bytes.substr(4, 4);
    uint64_t size = fields.u32(0);
    const size_t header = size == 1 ? 16 : 8;
    if (size == 0) size = bytes.size();
    if (size == 1 && fields.holds(8, 8)) size = uint64_t{fields.u32(8)} << 32 | fields.u32(12);
    if (size < header || size > bytes.size()) {
      if (type == "meta" || type == "mdat") fail("it is truncated");
      break;
    }
    if (boxes.size() == most_heif_parts) fail("it has too many boxes");
    boxes.push_back({type, bytes.substr(0, size), bytes.substr(header, size - header)});
    bytes.remove_prefix(size);
  }
  return boxes;
}

std::optional<HeifBox> find_heif_box(const std::vector<HeifBox>& boxes, std::string_view type) {
  const auto found = std::ranges::find(boxes, type, &HeifBox::type);
  return found == boxes.end() ? std::nullopt : std::optional(*found);
}

bool is_heif_sequence(const std::vector<HeifBox>& boxes) {
  if (!find_heif_box(boxes, "moov")) return false;
  const std::string_view brands = boxes.front().body;
  return std::ranges::any_of(std::array{"msf1", "avis", "hevc", "hevx"}, [&](const char* brand) {
    return brands.find(brand) != std::string_view::npos;
  });
}

std::string heif_number(size_t value, size_t count) {
  std::string bytes;
  while (count-- > 0) bytes += static_cast<char>(value >> 8 * count);
  return bytes;
}

std::string heif_box(std::string_view type, const std::string& body) {
  return heif_number(8 + body.size(), 4).append(type) + body;
}

struct HeifReference {
  std::string_view type;
  uint32_t from;
  std::vector<uint32_t> to = {};

  [[nodiscard]] bool reaches(uint32_t item) const { return std::ranges::count(to, item) > 0; }
};

std::vector<HeifReference> heif_references_in(const HeifBox& list) {
  const size_t width = list.id_bytes();
  std::vector<HeifReference> references;
  for (const HeifBox& box : heif_boxes_in(list.after_flags())) {
    const BinaryFields fields = box.fields();
    HeifReference reference{box.type, fields.number(0, width)};
    for (size_t k = 0; k < fields.u16(width); ++k)
      reference.to.push_back(fields.number(width + 2 + k * width, width));
    references.push_back(std::move(reference));
  }
  return references;
}

std::set<uint32_t> heif_items_serving(uint32_t primary,
                                      const std::vector<HeifReference>& references) {
  std::set<uint32_t> items;
  for (const HeifReference& reference : references) {
    const bool is_derived = reference.type == "dimg";
    if (is_derived) items.insert(reference.to.begin(), reference.to.end());
    if (reference.type == "thmb" || reference.type == "auxl" ||
        (is_derived && reference.reaches(primary))) {
      items.insert(reference.from);
    }
  }
  return items;
}

/// The list with only what leads to the primary picture's pixels and alpha, in as many bytes.
std::string with_needed_references(const HeifBox& list, std::vector<HeifReference> references,
                                   uint32_t primary) {
  std::set<uint32_t> parts{primary};
  for (const HeifReference& reference : references) {
    if (reference.type == "dimg" && reference.from == primary)
      parts.insert(reference.to.begin(), reference.to.end());
  }
  const size_t width = list.id_bytes();
  std::string body(list.body.substr(0, 4));
  for (auto& [type, from, to] : references) {
    if (type == "auxl") std::erase_if(to, [&](uint32_t item) { return !parts.contains(item); });
    if (type == "cdsc" || type == "thmb" || to.empty()) continue;
    std::string entry = heif_number(from, width) + heif_number(to.size(), 2);
    for (const uint32_t item : to) entry += heif_number(item, width);
    body += heif_box(type, entry);
  }
  const std::string shorter = heif_box(list.type, body);
  if (shorter.size() + 8 > list.whole.size()) return std::string(list.whole);
  return shorter + heif_box("free", std::string(list.whole.size() - shorter.size() - 8, '\0'));
}

/// Gives an item a property.
struct HeifAssociation {
  uint32_t item;
  HeifBox property;
  /// The part of the file that says so. Zeros there stand for no property.
  std::string_view entry;

  [[nodiscard]] bool is_turn() const { return property.type == "irot" || property.type == "imir"; }
};

/// In the order in which they apply.
std::vector<HeifAssociation> heif_associations_in(const std::vector<HeifBox>& tables) {
  const std::optional<HeifBox> all = find_heif_box(tables, "ipco");
  const std::optional<HeifBox> list = find_heif_box(tables, "ipma");
  if (!all || !list) return {};
  const std::vector<HeifBox> properties = heif_boxes_in(all->body);
  const BinaryFields fields = list->fields();
  const size_t id_bytes = list->id_bytes(), place_bytes = 1 + (fields.u8(3) & 1);
  std::vector<HeifAssociation> associations;
  size_t at = 8;
  for (uint32_t items = fields.u32(4); items > 0; --items) {
    const uint32_t item = fields.number(at, id_bytes), count = fields.u8(at + id_bytes);
    at += id_bytes + 1;
    for (uint32_t k = 0; k < count; ++k, at += place_bytes) {
      // Places count from 1, and their highest bit marks a property as essential.
      const size_t place = fields.number(at, place_bytes) & (place_bytes == 1 ? 0x7f : 0x7fff);
      if (place < 1 || place > properties.size()) continue;
      if (associations.size() == most_heif_parts) fail("it has too many properties");
      associations.push_back({item, properties[place - 1], list->body.substr(at, place_bytes)});
    }
  }
  return associations;
}

/// Nothing where a crop follows a turn, which then cannot wait until the picture is decoded.
std::vector<int> heif_turns_of(uint32_t item, const std::vector<HeifAssociation>& associations) {
  constexpr std::array anticlockwise{1, 8, 3, 6};
  constexpr std::array mirrored{4, 2};
  std::vector<int> turns;
  for (const HeifAssociation& association : associations) {
    if (association.item != item) continue;
    const HeifBox& property = association.property;
    if (property.type == "clap" && !turns.empty()) return {};
    if (!association.is_turn()) continue;
    if (turns.size() == 2) fail("it is turned more than twice");
    const uint32_t value = property.fields().u8(0);
    turns.push_back(property.type == "irot" ? anticlockwise.at(value & 3) : mirrored.at(value & 1));
  }
  return turns;
}

bool is_narrow_heif_grey(uint32_t item, const std::vector<HeifAssociation>& associations) {
  bool is_grey = false, is_narrow = false;
  for (const HeifAssociation& association : associations) {
    if (association.item != item) continue;
    const HeifBox& property = association.property;
    const BinaryFields fields = property.fields();
    if (property.type == "av1C") is_grey = (fields.u8(2) & 0x10) != 0;
    if (property.type == "hvcC") is_grey = (fields.u8(16) & 3) == 0;
    if (property.type == "colr" && property.body.starts_with("nclx"))
      is_narrow = (fields.u8(10) & 0x80) == 0;
  }
  return is_grey && is_narrow;
}

}  // namespace

HeifContainer::HeifContainer(std::string_view file) : bytes(file) {
  const auto overwrite = [&](std::string_view part, std::string_view with) {
    bytes.replace(part.data() - file.data(), with.size(), with);
  };
  const std::vector<HeifBox> top = heif_boxes_in(file);
  if (is_heif_sequence(top)) fail("it is an animation; save each frame as a file of its own");
  const std::optional<HeifBox> meta = find_heif_box(top, "meta");
  if (!meta) fail("it is truncated or damaged: it lists no pictures");
  const std::vector<HeifBox> boxes = heif_boxes_in(meta->after_flags());
  const std::optional<HeifBox> choice = find_heif_box(boxes, "pitm");
  if (!choice) fail("it is damaged: it names no primary picture");
  const uint32_t primary = choice->fields().number(4, choice->id_bytes());

  if (const std::optional<HeifBox> list = find_heif_box(boxes, "iref")) {
    const std::vector<HeifReference> references = heif_references_in(*list);
    serving_items = heif_items_serving(primary, references);
    overwrite(list->whole, with_needed_references(*list, references, primary));
  }

  const std::vector<HeifAssociation> associations =
      heif_associations_in(heif_boxes_in(find_heif_box(boxes, "iprp").value_or(HeifBox{}).body));
  is_narrow_grey = is_narrow_heif_grey(primary, associations);
  turns = heif_turns_of(primary, associations);
  for (const HeifAssociation& association : associations) {
    if (!turns.empty() && association.is_turn())
      overwrite(association.entry, heif_number(0, association.entry.size()));
  }
}

}  // namespace convoy::detail
