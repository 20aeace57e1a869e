#include "data/survey.hpp"

#include <atomic>

#include <nlohmann/json.hpp>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "data/reading.hpp"

namespace convoy::detail {
namespace {

using Json = nlohmann::json;

std::string describe_files(const PictureSet& pictures) {
  std::vector<uint32_t> checksums(pictures.count());
  std::atomic<size_t> bytes = 0;
  for_each_in_parallel(pictures.count(), [&](int64_t i) {
    const Path file = pictures.name(i);
    const std::string contents = first_bytes(file, SIZE_MAX);
    bytes += contents.size();
    checksums[i] = extend_checksum(extend_checksum(0, file.filename().native()), contents);
  });
  return fmt::format("{} of {} bytes, with the checksum {:08x}\n",
                     counted(pictures.count(), "file"), bytes.load(),
                     extend_checksum(0, checksums));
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
