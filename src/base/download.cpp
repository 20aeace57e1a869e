#include "base/download.hpp"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <array>
#include <exception>
#include <memory>

#include "base/errors.hpp"
#include "base/shared_library.hpp"

namespace convoy::detail {
namespace {

/// libcurl is loaded when first needed, since the thirty libraries that it brings slow every start.
struct Curl {
  decltype(&curl_easy_init) init;
  decltype(&curl_easy_setopt) set;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_cleanup) cleanup;
  decltype(&curl_easy_strerror) describe;
};

Curl load_curl() {
  const SharedLibrary library("libcurl.so.4",
                              "downloads need libcurl, which Debian and Ubuntu have as libcurl4");
  Curl curl{};
  library.find(curl.init, "curl_easy_init");
  library.find(curl.set, "curl_easy_setopt");
  library.find(curl.perform, "curl_easy_perform");
  library.find(curl.cleanup, "curl_easy_cleanup");
  library.find(curl.describe, "curl_easy_strerror");
  return curl;
}

struct Transfer {
  size_t most_bytes;
  const std::function<void(size_t)>* on_progress;
  std::string contents = {};
  /// It must not pass through libcurl.
  std::exception_ptr thrown = {};

  /// Taking fewer bytes than are given ends the transfer.
  static size_t receive(const char* bytes, size_t /*unit*/, size_t count, Transfer* transfer) try {
    if (count > transfer->most_bytes - transfer->contents.size()) return 0;
    const auto percent = [&] { return 100 * transfer->contents.size() / transfer->most_bytes; };
    const size_t before = percent();
    transfer->contents.append(bytes, count);
    if (percent() > before) (*transfer->on_progress)(transfer->contents.size());
    return count;
  } catch (...) {
    transfer->thrown = std::current_exception();
    return 0;
  }
};

}  // namespace

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string download(const RemoteFile& file, const std::function<void(size_t)>& on_progress) {
  static const Curl curl = load_curl();
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl.init(), curl.cleanup);
  if (!handle) fail("libcurl does not start");
  Transfer transfer{file.bytes, &on_progress};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) { curl.set(handle.get(), option, value); };
  set(CURLOPT_URL, file.url.c_str());
  set(CURLOPT_USERAGENT, "convoy");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 5L);
  set(CURLOPT_LOW_SPEED_LIMIT, 4096L);
  set(CURLOPT_LOW_SPEED_TIME, 10L);
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
  set(CURLOPT_WRITEDATA, &transfer);
  const CURLcode code = curl.perform(handle.get());
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  if (code != CURLE_OK && code != CURLE_WRITE_ERROR)
    fail("{}", code == CURLE_HTTP_RETURNED_ERROR ? cause.data() : curl.describe(code));
  if (code != CURLE_OK || !file.is(transfer.contents))
    fail("what the server sent is damaged, or is another file");
  return std::move(transfer.contents);
}

}  // namespace convoy::detail
