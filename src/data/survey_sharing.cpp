#include "data/survey_sharing.hpp"

#include <nlohmann/json.hpp>

#include "data/checksum.hpp"
#include "data/files.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

using Json = nlohmann::json;

std::string describe_files(const PictureSet& pictures) {
  uint32_t checksum = 0;
  std::vector<uintmax_t> sizes(pictures.count());
  int64_t bytes = 0;
  for (int64_t i = 0; i < pictures.count(); ++i) {
    const Path file = pictures.name(i);
    std::error_code missing;
    sizes[i] = std::filesystem::file_size(file, missing);
    if (missing) sizes[i] = 0;
    bytes += static_cast<int64_t>(sizes[i]);
    checksum = extend_checksum(checksum, file.filename().native());
  }
  checksum = extend_checksum(checksum, sizes);
  constexpr int64_t quick_bytes = 64 << 20;
  for (int64_t i = 0; i < pictures.count(); i += bytes / quick_bytes + 1)
    checksum = extend_checksum(checksum, first_bytes(pictures.name(i), sizes[i]));
  return fmt::format("{} of {} bytes, with the checksum {:08x}\n",
                     counted(pictures.count(), "file"), bytes, checksum);
}

Json facts_to_json(const std::vector<PictureFacts>& facts, Share own) {
  if (facts.empty()) return Json::binary({});
  const auto* first = reinterpret_cast<const uint8_t*>(facts.data() + own.first);
  return Json::binary({first, first + own.count * sizeof(PictureFacts)});
}

void facts_from_json(const Json& json, int64_t first, std::vector<PictureFacts>& facts) {
  if (!facts.empty())
    std::ranges::copy(json.get_binary(), reinterpret_cast<uint8_t*>(facts.data() + first));
}

}  // namespace

void require_same_files(const Samples& samples, const Communicator& ranks) {
  require_same(ranks, "data", describe_files(samples.pictures) + describe_files(samples.paired));
}

void pool_surveys(SurveyedSamples& surveyed, Unreadable& unreadable, Share own,
                  const Communicator& ranks) {
  std::string found;
  Json::to_cbor({{"first", own.first},
                 {"facts", facts_to_json(surveyed.facts, own)},
                 {"paired", facts_to_json(surveyed.paired_facts, own)},
                 {"masks", Json::binary(surveyed.masks.to_bytes())},
                 {"unreadable", unreadable}},
                found);
  surveyed.masks = {};
  for (const std::string& bytes : gather(ranks, "survey", found)) {
    const Json share = Json::from_cbor(bytes);
    facts_from_json(share["facts"], share["first"], surveyed.facts);
    facts_from_json(share["paired"], share["first"], surveyed.paired_facts);
    surveyed.masks.add(MaskCensus::from_bytes(share["masks"].get_binary()));
    unreadable.merge(share["unreadable"].get<Unreadable>());
  }
}

}  // namespace convoy::detail
