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

std::string url_of(const NamedWeights& weights, std::string_view hub) {
  return fmt::format("{}/timm/{}/resolve/main/model.safetensors", hub, weights.name);
}

std::string name_in_cache(const NamedWeights& weights) {
  return fmt::format("weights/{}.safetensors", weights.name);
}

std::optional<Path> place_in_cache(const NamedWeights& weights) {
  const std::optional<Path> folder = cache_folder();
  return folder ? std::optional(*folder / name_in_cache(weights)) : std::nullopt;
}

}  // namespace

bool is_cached(const NamedWeights& weights) {
  const std::optional<Path> place = place_in_cache(weights);
  return place && named_weights_in(*place) == &weights;
}

std::string fetch_through_cache(const RemoteFile& file, const std::optional<Path>& place,
                                const DownloadListener& listener, Warnings& warnings) {
  // One byte more than it should have shows a longer one.
  std::string contents = place ? first_bytes(*place, file.bytes + 1) : "";
  if (file.is(contents)) return contents;
  if (is_offline())
    fail("HF_HUB_OFFLINE is set{}",
         contents.empty() ? "" : ", and the copy in the cache is damaged");
  listener.on_start(fmt::format("{} ({} MB)", file.shown, (file.bytes + 500'000) / 1'000'000));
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
  std::string mirror = variable("HF_ENDPOINT");
  mirror.erase(mirror.find_last_not_of('/') + 1);
  const std::string public_url = url_of(weights, "https://huggingface.co");
  const RemoteFile file{mirror.empty() ? public_url : url_of(weights, mirror),
                        mirror.empty() ? public_url : url_of(weights, "$HF_ENDPOINT"),
                        weights.bytes, weights.sha256};
  try {
    return fetch_through_cache(file, place_in_cache(weights), listener, warnings);
  } catch (const Error& error) {
    fail<Unavailable>("cannot download {} ({}); fetch {} elsewhere, and save it as {}/convoy/{}",
                      weights.name, error.what(), public_url,
                      variable("XDG_CACHE_HOME").empty() ? "~/.cache" : "$XDG_CACHE_HOME",
                      name_in_cache(weights));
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
