// The answers of `predict` that are a row for each sample: their lines, and where those go.
#pragma once

#include <cstdio>
#include <memory>

#include "model/model.hpp"
#include "model/outputs.hpp"

namespace convoy::detail::cli {

class AnswerFormat {
 public:
  enum class Style : uint8_t { text, csv, json };

  /// `top` is how many of the likeliest classes to show. The model must outlast the format.
  AnswerFormat(const Model& model, Style style, int64_t top)
      : model_(&model), style_(style), top_(top) {}

  /// In CSV, the first line comes with the header.
  std::string line(const std::string& input, ModelTask::Row answer);

 private:
  const Model* model_;
  Style style_;
  int64_t top_;
  bool has_begun_ = false;
};

/// Where lines of answers go: to standard output, to another open stream, or to a file that appears
/// whole or not at all.
class AnswerSink {
 public:
  AnswerSink(const std::optional<Path>& path, bool force);

  void write(std::string_view text);
  void finish();

 private:
  Path path_;
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
  std::optional<OutputClaim> claim_;
  std::optional<PendingFile> file_;
};

}  // namespace convoy::detail::cli
