// Create ML's JSON: a list of pictures, each with the centres and the sides of its boxes.
#include "base/errors.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/json_entries.hpp"

namespace convoy::detail {
namespace {

BoxedPicture createml_picture(const nlohmann::json& image, BoxClasses& classes) {
  // Apple's own documents spell both keys in two ways.
  const auto either = [&](const char* usual, const char* other) {
    return image.contains(other) && !image.contains(usual) ? other : usual;
  };
  BoxedPicture picture{text_at(image, either("image", "imagefilename"))};
  const nlohmann::json& objects = member_of(image, either("annotations", "annotation"));
  if (!objects.is_array()) fail("its 'annotations' are no list");
  for (int64_t number = 0; const nlohmann::json& object : objects) {
    const std::string entry = fmt::format("annotation {}", ++number);
    try {
      const nlohmann::json& at = member_of(object, "coordinates");
      picture.boxes.push_back(
          {.box = box_centred_at(number_at(at, "x"), number_at(at, "y"), number_at(at, "width"),
                                 number_at(at, "height")),
           .label = classes.label_of(name_at(object, "label")),
           .entry = entry});
    } catch (const Error& error) {
      picture.note_fault(entry, error.what());
    }
  }
  return picture;
}

}  // namespace

bool begins_like_createml(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '[' && has(R"("image)") &&
         has(R"("annotation)") && has(R"("coordinates")");
}

BoxedPictures parse_createml(std::string_view text) {
  BoxedPictures set;
  int64_t number = 0;
  for_each_json_item(text, [&](const nlohmann::json& image) {
    ++number;
    try {
      set.pictures.push_back(createml_picture(image, set.classes));
    } catch (const Error& error) {
      set.faults.push_back(fmt::format("entry {}: {}", number, error.what()));
    }
  });
  return set;
}

}  // namespace convoy::detail
