#include "model/weights_cache.hpp"

#include <algorithm>
#include <array>

#include "base/cache.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Both variables mean what they do to Hugging Face's own clients.
bool is_offline() {
  constexpr auto truths = std::to_array<std::string_view>({"1", "on", "yes", "true"});
  return std::ranges::count(truths, lower_case(variable("HF_HUB_OFFLINE"))) > 0;
}

RemoteFile remote_file_of(const NamedWeights& weights) {
  std::string hub = variable("HF_ENDPOINT");
  hub.erase(hub.find_last_not_of('/') + 1);
  return {fmt::format("{}/timm/{}/resolve/main/model.safetensors",
                      hub.empty() ? "https://huggingface.co" : hub, weights.name),
          weights.bytes, weights.sha256};
}

/// A mirror's address may hold a password, and messages end up in logs and reports.
std::string without_credentials(std::string url) {
  const size_t scheme = url.find("://"), host = scheme == std::string::npos ? 0 : scheme + 3;
  const size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

}  // namespace

std::string fetch_through_cache(const RemoteFile& file, const std::optional<Path>& place,
                                const DownloadListener& listener, Warnings& warnings) {
  // One byte more than it should have shows a longer one.
  std::string contents = place ? first_bytes(*place, file.bytes + 1) : "";
  if (file.is(contents)) return contents;
  if (is_offline())
    fail("HF_HUB_OFFLINE is set{}",
         contents.empty() ? "" : ", and the copy in the cache is damaged");
  listener.on_start(
      fmt::format("{} ({} MB)", without_credentials(file.url), (file.bytes + 500'000) / 1'000'000));
  contents = download(file, [&](size_t done) { listener.on_progress(done, file.bytes); });
  try {
    if (!place) fail("neither XDG_CACHE_HOME nor HOME is set");
    std::error_code shown_by_the_write;
    std::filesystem::create_directories(place->parent_path(), shown_by_the_write);
    write_file(*place, contents);
  } catch (const Error& error) {
    warnings.push_back(fmt::format("the download is not kept for other runs: {}", error.what()));
  }
  return contents;
}

std::string fetch_weights(const NamedWeights& weights, const DownloadListener& listener,
                          Warnings& warnings) {
  const RemoteFile file = remote_file_of(weights);
  const std::string name = fmt::format("weights/{}.safetensors", weights.name);
  std::optional<Path> place = cache_folder();
  if (place) *place /= name;
  try {
    return fetch_through_cache(file, place, listener, warnings);
  } catch (const Error& error) {
    fail<Unavailable>("cannot download {} ({}); fetch {} elsewhere, and save it as {}/convoy/{}",
                      weights.name, error.what(), without_credentials(file.url),
                      variable("XDG_CACHE_HOME").empty() ? "~/.cache" : "$XDG_CACHE_HOME", name);
  }
}

const NamedWeights* named_weights_in(const Path& file) {
  std::error_code absent;
  const size_t bytes = std::filesystem::file_size(file, absent);
  for (const NamedWeights& weights : named_weights()) {
    if (weights.bytes == bytes && weights.sha256 == sha256_of(read_file(file))) return &weights;
  }
  return nullptr;
}

}  // namespace convoy::detail
