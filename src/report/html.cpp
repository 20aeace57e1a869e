#include "report/html.hpp"

#include <array>
#include <bit>

namespace convoy::detail {
namespace {

struct Character {
  char32_t code;
  size_t bytes;
};

constexpr Character kStrayByte = {U'\uFFFD', 1};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return kStrayByte;

  char32_t code = lead & (0x7F >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return kStrayByte;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 3> kLeastOfLength = {0x80, 0x800, 0x10000};
  const bool is_overlong = code < kLeastOfLength[bytes - 2];
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return is_overlong || is_surrogate || code > 0x10FFFF ? kStrayByte : Character{code, bytes};
}

/// What stands for a character in the page, or nothing if it can stand for itself.
std::string_view substitute_for(char32_t code) {
  switch (code) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    case '\t':
    case '\n':
    case '\r': return "";
    default:
      const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
      return is_control || code == kStrayByte.code ? "\uFFFD" : "";
  }
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    const std::string_view substitute = substitute_for(code);
    escaped += substitute.empty() ? text.substr(0, bytes) : substitute;
    text.remove_prefix(bytes);
  }
  return escaped;
}

Html section(std::string_view heading, std::string_view note, const Html& body) {
  if (body.empty()) return {};
  const Html explanation = note.empty() ? Html() : Html("<p class='note'>{}</p>", note);
  return Html("<section><h2>{}</h2>{}\n{}</section>\n", heading, explanation, body);
}

Html abreast(const Html& first, const Html& second) {
  if (first.empty() && second.empty()) return {};
  return Html("<div class='abreast'>{}{}</div>\n", first, second);
}

// <bdi> keeps a right-to-left name from reordering its neighbours.
Html clipped_name(std::string_view name) {
  return Html("<bdi class='name' title='{0}'>{0}</bdi>", name);
}

// The style sheet runs the box from right to left, which moves the ellipsis but not the text.
Html clipped_path(std::string_view path) {
  return Html("<span class='name path' title='{0}'><bdi dir='ltr'>{0}</bdi></span>", path);
}

}  // namespace convoy::detail
