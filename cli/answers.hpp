// The answers of `predict` that are rows or boxes: their lines, and where those go.
#pragma once

#include <cstdio>
#include <memory>

#include "model/detector.hpp"
#include "model/outputs.hpp"

namespace convoy::detail::cli {

class AnswerFormat {
 public:
  enum class Style : uint8_t { text, csv, json };

  /// `top` is how many of the likeliest classes to show. The model must outlast the format.
  AnswerFormat(const Model& model, Style style, int64_t top)
      : model_(&model), style_(style), top_(top) {}

  /// In CSV, the first line comes with the header.
  std::string line(const std::string& input, ModelTask::Row answer, const Path* drawing);
  /// A line for each box, or one that says that there is none. In JSON, one line has them all, with
  /// the file of their drawing if there is one.
  std::string lines(const std::string& input, const Detections& found, const Path* drawing);

 private:
  const Model* model_;
  Style style_;
  int64_t top_;
  bool has_begun_ = false;
};

/// What begins NumPy's file of so many rows of float32.
std::string npy_header(int64_t rows, int64_t columns);

/// Where lines of answers go: to standard output, to another open stream, or to a file that appears
/// whole or not at all.
class AnswerSink {
 public:
  AnswerSink(const std::optional<Path>& path, bool force, Role role = Role::answers);

  void write(std::string_view text);
  void finish();

 private:
  Path path_;
  Role role_;
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
  std::optional<OutputClaim> claim_;
  std::optional<PendingFile> file_;
};

}  // namespace convoy::detail::cli
