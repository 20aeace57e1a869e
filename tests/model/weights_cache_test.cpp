// Downloads, against a server on loopback.
#include "model/weights_cache.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/scratch_folder.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// Gives each request the next of its replies, and the last from then on.
class LoopbackServer {
 public:
  explicit LoopbackServer(std::vector<std::string> replies)
      : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{
        .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t length = sizeof(address);
    auto* any = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(socket_, any, length) | listen(socket_, 16) | getsockname(socket_, any, &length),
              0);
    url = fmt::format("http://127.0.0.1:{}/file", ntohs(address.sin_port));
    thread_ = std::thread([this, replies = std::move(replies)] {
      for (int client = 0; (client = accept(socket_, nullptr, nullptr)) >= 0; close(client)) {
        std::array<char, 4096> request{};
        recv(client, request.data(), request.size(), 0);
        const std::string& reply = replies[std::min(requests++, replies.size() - 1)];
        send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
      }
    });
  }
  ~LoopbackServer() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;

  std::string url;
  std::atomic<size_t> requests = 0;

 private:
  int socket_;
  std::thread thread_;
};

class WeightsCache : public testing::Test {
 protected:
  WeightsCache() {
    unsetenv("HF_HUB_OFFLINE");
    setenv("no_proxy", "127.0.0.1", 1);
  }

  static std::string reply(const std::string& body, size_t announced) {
    return fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", announced, body);
  }
  std::string fetch(const LoopbackServer& server, const DownloadListener& listener = {}) {
    return fetch_through_cache({server.url, "the file", contents_.size(), sum_}, place_, listener,
                               warnings_);
  }
  [[nodiscard]] int64_t count_files() const {
    return std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder_ / ""),
                                 [](const auto& entry) { return entry.is_regular_file(); });
  }

  // A test vector of FIPS 180-2.
  std::string contents_ = std::string(1'000'000, 'a');
  std::string_view sum_ = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
  std::string whole_ = reply(contents_, contents_.size());
  ScratchFolder folder_;
  Path place_ = folder_ / "weights/file";
  Warnings warnings_;
};

TEST_F(WeightsCache, DownloadsOnceAndFollowsARedirect) {
  const LoopbackServer server(
      {"HTTP/1.1 302 Found\r\nLocation: /moved\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
       whole_});
  std::string told;
  size_t came = 0;
  EXPECT_EQ(fetch(server, {[&](const std::string& line) { told += line; },
                           [&](size_t done, size_t) { came = done; }}),
            contents_);
  EXPECT_EQ(told, "the file (1 MB)");
  EXPECT_EQ(came, contents_.size());
  EXPECT_EQ(fetch(server), contents_);
  EXPECT_EQ(server.requests, 2);
}

TEST_F(WeightsCache, KeepsNothingOfADownloadThatGoesWrong) {
  const size_t bytes = contents_.size();
  const LoopbackServer server({reply(contents_.substr(0, bytes / 2), bytes),
                               reply(contents_.substr(1) + "b", bytes),
                               reply(contents_ + "a", bytes + 1), reply("<html>Log in", 12),
                               "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", whole_});
  for (const char* cause : {"partial", "damaged", "damaged", "another file", "404"})
    EXPECT_ERROR(fetch(server), cause);
  const auto interrupt = [](size_t, size_t) { fail("interrupted"); };
  EXPECT_ERROR(fetch(server, {.on_progress = interrupt}), "interrupted");
  EXPECT_EQ(count_files(), 0);
}

TEST_F(WeightsCache, ReplacesADamagedCopy) {
  const LoopbackServer server({whole_});
  fetch(server);
  for (const std::string& damaged :
       {contents_ + "a", contents_.substr(1), "b" + contents_.substr(1)}) {
    write_file(place_, damaged);
    EXPECT_EQ(fetch(server), contents_);
    EXPECT_EQ(read_file(place_), contents_);
  }
}

TEST_F(WeightsCache, RacingDownloadsLeaveOneWholeFile) {
  const LoopbackServer server({whole_});
  std::vector<std::future<std::string>> racers(6);
  for (auto& racer : racers) racer = std::async(std::launch::async, [&] { return fetch(server); });
  for (auto& racer : racers) EXPECT_EQ(racer.get(), contents_);
  EXPECT_EQ(read_file(place_), contents_);
  EXPECT_EQ(count_files(), 1);
}

TEST_F(WeightsCache, ACacheThatCannotBeWrittenCostsOnlyAWarning) {
  write_file(place_.parent_path(), "a file, where the folder would be");
  EXPECT_EQ(fetch(LoopbackServer({whole_})), contents_);
  EXPECT_THAT(warnings_, testing::ElementsAre(testing::HasSubstr("not kept")));
}

}  // namespace
}  // namespace convoy::test
