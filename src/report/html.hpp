// Markup in which a string can only ever be text.
#pragma once

#include <fmt/format.h>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include "tasks/metrics/evaluation.hpp"

namespace convoy::detail {

/// Safe as an element's text and within a quoted attribute. Control characters and bytes that are
/// not UTF-8 become U+FFFD.
std::string escape_html(std::string_view text);

/// A piece of a page. Tags can come only from literals in the source, and every string that is put
/// into them is escaped.
class Html {
  static std::string inserted(std::string_view text) { return escape_html(text); }
  static std::string_view inserted(const Html& piece) { return piece.markup_; }
  template <class Number>
    requires std::floating_point<Number> || (std::integral<Number> && sizeof(Number) > 1)
  static Number inserted(Number number) {
    return number;
  }

  template <class... Args>
  using Pattern = fmt::format_string<decltype(inserted(std::declval<const Args&>()))...>;

 public:
  /// Markup to be taken as it is, braces and all.
  struct Verbatim {
    consteval explicit Verbatim(const char* literal) : markup(literal) {}
    const char* markup;
  };

  Html() = default;
  explicit Html(Verbatim verbatim) : markup_(verbatim.markup) {}
  /// As fmt::format, of strings, numbers and other pieces.
  template <class... Args>
  explicit Html(Pattern<Args...> pattern, const Args&... args) {
    add(pattern, args...);
  }

  template <class... Args>
  void add(Pattern<Args...> pattern, const Args&... args) {
    fmt::format_to(std::back_inserter(markup_), pattern, inserted(args)...);
  }
  Html& operator+=(const Html& piece) {
    markup_ += piece.markup_;
    return *this;
  }

  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

/// `body` under a heading and a line of explanation, or nothing if it is empty.
Html section(std::string_view heading, std::string_view note, const Html& body);

/// Two sections side by side, if there is room. Either may be empty.
Html abreast(const Html& first, const Html& second);

/// A class's name on one line. If it has to be cut short, its tooltip holds the whole.
Html clipped_name(std::string_view name);
/// Likewise, but cut short at its start, because paths differ at their ends.
Html clipped_path(std::string_view path);

// Numbers as people like to read them.

/// "1,234,567"
std::string with_commas(int64_t count);
/// In at most four characters: "9999", "12k", "1.2M".
std::string abbreviated(int64_t count);
/// Five significant digits, or the whole part if that has more: "0.12346", "154,322".
std::string rounded_figure(double value);
/// "92.10%", "31.50 dB"
std::string in_unit(double value, const Unit& unit);
/// "1 epoch", "1,200 steps"
std::string count_of(int64_t count, std::string_view noun);

}  // namespace convoy::detail
