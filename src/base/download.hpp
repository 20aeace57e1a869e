// Files from the web whose contents are known in advance.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace convoy::detail {

/// In lower-case hexadecimal digits.
std::string sha256_of(std::string_view bytes);

struct RemoteFile {
  std::string url;
  /// What messages call it, since a mirror's address may hold a password, and logs are handed on.
  std::string shown;
  size_t bytes;
  std::string_view sha256;

  [[nodiscard]] bool is(std::string_view contents) const {
    return contents.size() == bytes && sha256_of(contents) == sha256;
  }
};

/// Gives the file's very contents, or throws with the cause alone, which names no host. It gives up
/// within seconds on a server that is silent. `on_progress` is told how many bytes have come.
std::string download(const RemoteFile& file, const std::function<void(size_t)>& on_progress);

}  // namespace convoy::detail
