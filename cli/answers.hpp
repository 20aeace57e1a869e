// The answers of `predict` that are rows or boxes: their lines, and where those go.
#pragma once

#include <cstdio>
#include <memory>

#include "model/detector.hpp"
#include "model/outputs.hpp"

namespace convoy::detail::cli {

/// What an answer is for.
struct Origin {
  struct Moment {
    int64_t frame;
    double time;
  };
  std::string input;
  /// In a video.
  std::optional<Moment> moment = {};
};

class AnswerFormat {
 public:
  enum class Style : uint8_t { text, csv, json };

  /// `top` is how many of the likeliest classes to show. The model must outlast the format.
  AnswerFormat(const Model& model, Style style, int64_t top)
      : model_(&model), style_(style), top_(top) {}

  /// In CSV, the first line comes with the header.
  std::string line(const Origin& origin, ModelTask::Row answer, const Path* drawing);
  /// A line for each box, or one that says that there is none. In JSON, one line has them all, with
  /// the file of their drawing if there is one.
  std::string lines(const Origin& origin, const Detections& found, const Path* drawing);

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
  AnswerSink(const std::optional<Path>& path, bool force, Role role = Role::answers);

  void write(std::string_view text);
  /// Only for a file.
  void overwrite_start(std::string_view text);
  /// Hands a stream what has been written.
  void flush();
  void finish();

 private:
  Path path_;
  Role role_;
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
  std::optional<OutputClaim> claim_;
  std::optional<PendingFile> file_;
};

/// Rows of answers as lines or, in an .npy file, as an array. That has no room for the rows' names,
/// so they are printed.
class RowSink {
 public:
  RowSink(const AnswerFormat& format, const std::optional<Path>& path, bool force,
          bool prints_json);

  void write(const Origin& origin, ModelTask::Row answer, const Path* drawing);
  void write(const Origin& origin, const Detections& found, const Path* drawing) {
    sink_.write(format_.lines(origin, found, drawing));
  }
  void flush() { sink_.flush(); }
  void finish();

 private:
  AnswerFormat format_;
  AnswerSink sink_;
  bool is_array_, prints_json_;
  int64_t rows_ = 0, columns_ = 0;
};

}  // namespace convoy::detail::cli
