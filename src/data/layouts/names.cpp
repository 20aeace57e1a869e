#include "data/layouts/names.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace convoy::detail {
namespace {

// Not <cctype>: what a name means must not depend on the locale.
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }

std::optional<Part> part_called(std::string_view word) {
  if (word == "train" || word == "training") return Part::train;
  if (word == "val" || word == "valid" || word == "validation") return Part::val;
  if (word == "test" || word == "testing" || word == "t10k") return Part::test;
  return std::nullopt;
}

}  // namespace

std::string_view to_string(Part part) {
  constexpr std::array names{"train", "val", "test"};
  return names.at(static_cast<size_t>(part));
}

NameWords words_of(std::string_view name) {
  NameWords words(1);
  char previous = 0;
  for (const char letter : name) {
    const bool separates = std::string_view("-_. ").find(letter) != std::string_view::npos;
    if (separates || (is_small(previous) && is_capital(letter))) words.emplace_back();
    if (!separates) words.back() += lower_letter(letter);
    previous = letter;
  }
  std::erase(words, "");
  return words;
}

bool has_any(const NameWords& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

std::optional<Part> part_named_in(const NameWords& words) {
  std::optional<Part> last;
  for (const std::string& word : words) {
    if (const auto part = part_called(word)) last = part;
  }
  return last;
}

NameWords without_parts(NameWords words) {
  std::erase_if(words, [](const std::string& word) { return part_called(word).has_value(); });
  return words;
}

bool is_hidden(std::string_view name) {
  constexpr std::array<std::string_view, 9> litter{
      "__macosx",    "__pycache__",  "thumbs.db",
      "desktop.ini", "$recycle.bin", "system volume information",
      "lost+found",  "@eadir",       "icon\r"};
  return name.starts_with('.') || std::ranges::any_of(litter, [&](std::string_view known) {
           return std::ranges::equal(name, known, {}, lower_letter);
         });
}

}  // namespace convoy::detail
