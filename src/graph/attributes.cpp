#include "graph/attributes.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

[[noreturn]] void wrong_kind(std::string_view key, const Attribute& value, std::string_view kind) {
  throw AttributeError(key, fmt::format("'{}' takes {}, not {}", key, kind, to_string(value)));
}

template <class T>
const T& expect(std::string_view key, const Attribute& value, std::string_view kind) {
  if (!std::holds_alternative<T>(value)) wrong_kind(key, value, kind);
  return std::get<T>(value);
}

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    const bool control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    result += control ? fmt::format("\\u{:04x}", int{letter}) : std::string(1, letter);
  }
  return result + '"';
}

}  // namespace

std::string to_string(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::string>) {
          return quoted(value);
        } else if constexpr (std::is_arithmetic_v<T>) {
          return fmt::format("{}", value);
        } else {
          std::vector<std::string> items;
          items.reserve(value.size());
          for (const auto& item : value) items.push_back(to_string(Attribute(item)));
          return fmt::format("[{}]", fmt::join(items, ", "));
        }
      },
      attribute);
}

std::string to_string(const Attributes& attributes) {
  std::string text;
  for (const auto& [key, value] : attributes) {
    text += fmt::format("{}{}={}", text.empty() ? "{" : ", ", key, to_string(value));
  }
  return text.empty() ? text : text + "}";
}

void AttributeReader::finish() const {
  for (const auto& [key, value] : *source_) {
    if (std::ranges::find(known_, key) == known_.end()) {
      throw AttributeError(key, fmt::format("unknown key '{}'{}", key, suggestion(key, known_)));
    }
  }
  if (!missing_.empty()) throw AttributeError(missing_, fmt::format("'{}' is missing", missing_));
}

void AttributeReader::read(std::string_view key, const Attribute& value, bool& field) {
  field = expect<bool>(key, value, "true or false");
}

void AttributeReader::read(std::string_view key, const Attribute& value, int64_t& field) {
  field = expect<int64_t>(key, value, "a whole number");
}

void AttributeReader::read(std::string_view key, const Attribute& value, double& field) {
  const auto* whole = std::get_if<int64_t>(&value);
  field = whole ? static_cast<double>(*whole) : expect<double>(key, value, "a number");
}

void AttributeReader::read(std::string_view key, const Attribute& value, std::string& field) {
  field = expect<std::string>(key, value, "text in quotes");
}

void AttributeReader::read(std::string_view key, const Attribute& value,
                           std::vector<int64_t>& field) {
  const auto* single = std::get_if<int64_t>(&value);
  field = single ? std::vector{*single}
                 : expect<std::vector<int64_t>>(key, value, "a list of whole numbers");
}

void AttributeReader::read(std::string_view key, const Attribute& value,
                           std::vector<double>& field) {
  if (std::holds_alternative<int64_t>(value) || std::holds_alternative<double>(value)) {
    field.resize(1);
    return read(key, value, field.front());
  }
  const auto* whole = std::get_if<std::vector<int64_t>>(&value);
  field = whole ? std::vector<double>(whole->begin(), whole->end())
                : expect<std::vector<double>>(key, value, "a list of numbers");
}

void AttributeReader::read(std::string_view key, const Attribute& value,
                           std::vector<std::string>& field) {
  // An empty list is parsed as one of numbers.
  const auto* whole = std::get_if<std::vector<int64_t>>(&value);
  field = whole && whole->empty() ? std::vector<std::string>{}
                                  : expect<std::vector<std::string>>(key, value, "a list of texts");
}

void AttributeReader::read(std::string_view key, const Attribute& value,
                           std::array<int64_t, 2>& field) {
  const auto* list = std::get_if<std::vector<int64_t>>(&value);
  if (list && list->size() == 2) {
    field = {list->front(), list->back()};
  } else {
    field.fill(expect<int64_t>(key, value, "a whole number or a list of two"));
  }
}

size_t AttributeReader::choose(std::string_view key, const Attribute& value,
                               const std::vector<std::string_view>& names) {
  const auto& name = expect<std::string>(key, value, "a name in quotes");
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw AttributeError(key, fmt::format("unknown {} '{}'{}", key, name, suggestion(name, names)));
  }
  return found - names.begin();
}

}  // namespace convoy::detail
