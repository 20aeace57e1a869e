#pragma once

#include <cstdio>
#include <memory>

#include "model/outputs.hpp"

namespace convoy::detail::cli {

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
