#pragma once

#include <string>

#include "model/predictor.hpp"

namespace convoy::detail::cli {

/// A classifier's or a regression's answers as lines.
class AnswerFormat {
 public:
  enum class Style : uint8_t { text, csv, json };

  /// `top` is how many of the likeliest classes to show. The model must outlast the format.
  AnswerFormat(const Model& model, Style style, int64_t top);

  /// Empty, unless the style is CSV.
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string line(const std::string& input, const Scores& scores) const;

 private:
  [[nodiscard]] std::string of_classes(const std::string& input, const Scores& scores) const;
  [[nodiscard]] std::string of_numbers(const std::string& input, const Scores& scores) const;

  const Model* model_;
  Style style_;
  size_t top_;
};

}  // namespace convoy::detail::cli
