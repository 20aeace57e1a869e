// Named weights are downloaded once, into the user's cache.
#pragma once

#include <functional>

#include "base/download.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "zoo/named_weights.hpp"

namespace convoy::detail {

struct DownloadListener {
  /// Told what is fetched, and from where, before it is.
  std::function<void(const std::string& line)> on_start = [](const std::string&) {};
  std::function<void(size_t done, size_t all)> on_progress = [](size_t, size_t) {};
};

/// The file's contents, from the cache at `place` or else from the web. The cache gets it whole or
/// not at all, and a copy there that is damaged is replaced. Throws with the cause alone.
std::string fetch_through_cache(const RemoteFile& file, const std::optional<Path>& place,
                                const DownloadListener& listener, Warnings& warnings);

struct Unavailable : Error {
  using Error::Error;
};

/// Throws Unavailable, which says why, and how to supply the file.
std::string fetch_weights(const NamedWeights& weights, const DownloadListener& listener,
                          Warnings& warnings);

/// Those that the file is a copy of, or null.
const NamedWeights* named_weights_in(const Path& file);

/// Whether a whole copy lies in the cache.
bool is_cached(const NamedWeights& weights);

}  // namespace convoy::detail
