#include <csignal>
#include <optional>
#include <thread>

#include "stream_fixture.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class StreamServe : public StreamCommandTest {
 protected:
  /// Starts it on a free port, and returns the address that it prints.
  std::string serve(std::vector<std::string> flags = {}, const std::string& token = "") {
    flags.insert(flags.begin(), {perdure_program, "stream", "serve", "s", "--port", "0"});
    server_.emplace(
        flags, ProcessOptions{.directory = directory_.path(), .environment = {"PERDURE_TOKEN=" + token}});
    EXPECT_TRUE(eventually([&] { return server_->err().ends_with('\n') || server_->has_exited(); }));
    const std::string log = server_->err();
    const std::size_t start = log.find("tcp://127.0.0.1:");
    return log.substr(start, log.size() - 1 - start);
  }

  ProcessResult stop(int signal_number) {
    server_->send_signal(signal_number);
    return server_->wait();
  }

  std::optional<Process> server_;
};

TEST_F(StreamServe, StartsBeforeItsStoreAndEndsCleanlyBesideAWaitingReader) {
  const std::string address = serve();
  EXPECT_THAT(stream({"ls", address}), is_refused("no such store"));
  for (const int rank : {0, 1}) simulate(rank, 2 + rank, 3'000'000);
  EXPECT_EQ(stream({"ls", address}), stream({"ls", "s"}));
  EXPECT_TRUE(stream({"get", address, "a", "--rank", "1"}) == stream({"get", "s", "a", "--rank", "1"}));
  EXPECT_THAT(stream({"get", address, "b"}), answers_no());
  EXPECT_THAT(stream({"gc", address}), is_refused("not a server"));

  const Store writer = Store::open(store_path_);
  Store reader = Store::connect(address);
  std::thread waiter([&] { EXPECT_THAT([&] { reader.wait(2); }, fails_with(ErrorCode::io, "is lost")); });
  EXPECT_EQ(reader.latest(), 2);
  EXPECT_EQ(stop(SIGTERM).status, 0);
  waiter.join();
}

TEST_F(StreamServe, AKilledServerIsAnError) {
  simulate(0, 1);
  Store reader = Store::connect(serve());
  stop(SIGKILL);
  EXPECT_THAT([&] { reader.latest(); }, fails_with(ErrorCode::io, "is lost"));
}

TEST_F(StreamServe, TheTokenComesFromAFileOrTheEnvironmentAndIsNeverShown) {
  simulate(0, 1);
  write_file("token", "sesame \r\n\t\n");
  for (const bool is_in_file : {true, false}) {
    const std::string address = is_in_file ? serve({"--token-file", "token"}) : serve({}, "sesame");
    const std::string list = " perdure stream ls " + address;
    EXPECT_THAT(shell("PERDURE_TOKEN=" + list), is_refused("a token is needed"));
    EXPECT_THAT(shell("PERDURE_TOKEN=sesame2" + list), is_refused("the token is wrong"));
    EXPECT_THAT(shell("PERDURE_TOKEN=sesame" + list), succeeds());
    EXPECT_THAT(shell(list + " --options token=sesame"), succeeds());
    EXPECT_THAT(stop(SIGINT), FieldsAre(0, "", Not(HasSubstr("sesame"))));
  }
}

TEST_F(StreamServe, BadSettingsAreRefused) {
  write_file("empty", "\n");
  write_file("long", std::string(5000, 's'));
  EXPECT_THAT(stream({"serve", "s", "-p", "0", "--token-file", "empty"}), is_refused("holds no token"));
  EXPECT_THAT(stream({"serve", "s", "-p", "0", "--token-file", "long"}), is_refused("at most 1024 bytes"));
  EXPECT_THAT(stream({"serve", "s", "-p", "65536"}), is_refused("--port takes"));
  EXPECT_THAT(stream({"serve", "empty", "-p", "0"}), is_refused("is not a store"));
}

TEST_F(StreamServe, AnOpenAddressIsRefusedWithoutAToken) {
  // In a network of its own, so that a mistake here exposes nothing.
  if (shell("unshare -rn true").status != 0) GTEST_SKIP() << "no network namespaces";
  EXPECT_THAT(shell("PERDURE_TOKEN= unshare -rn perdure stream serve s --listen 0.0.0.0"),
              is_refused("needs a token"));
}

}  // namespace
}  // namespace perdure::testing
