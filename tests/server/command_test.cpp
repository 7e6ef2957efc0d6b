#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "base/format.hpp"
#include "server/fixture.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Flags = std::vector<std::string>;

class Serve : public ::testing::Test {
 protected:
  ServerProcess& start(const Flags& flags = {}) { return server_.emplace(perdure_program(), heap_, flags); }

  /// For a start that should fail. If it does not, the test times out on a port of its own.
  void expect_refusal(Flags flags, std::string_view cause, const fs::path& heap) {
    if (std::ranges::find(flags, "-p") == flags.end()) flags.insert(flags.end(), {"-p", "0"});
    flags.insert(flags.begin(), {perdure_program(), "serve", heap});
    const ProcessResult result = run_process(flags);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(std::string(cause)));
  }

  TempDir dir_;
  fs::path heap_ = dir_ / "heap";
  std::optional<ServerProcess> server_;
};

TEST_F(Serve, SignalClosesTheHeapWithEverythingInIt) {
  for (const int signal_number : {SIGTERM, SIGINT}) {
    const std::string value = std::to_string(signal_number);
    Client client = start({"--options", "epoch=1h"}).connect();
    ASSERT_EQ(client.set("key", value), "STORED");
    const ProcessResult result = server_->stop(signal_number);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(client.read_to_end(), "");

    client = start().connect();
    EXPECT_EQ(client.get("key"), value);
    EXPECT_EQ(client.stat("perdure_closed_cleanly"), 1U);
  }
}

TEST_F(Serve, StopDoesNotWaitForAClientThatNeverReads) {
  Client client = start().connect();
  ASSERT_EQ(client.set("k", std::string(900 * kib, 'v')), "STORED");
  for (int round = 0; round < 100; ++round) client.send("get k\r\n");
  ASSERT_TRUE(client.has_news(std::chrono::minutes(1)));
  EXPECT_EQ(server_->stop().status, 0);
}

TEST_F(Serve, HangupIsIgnored) {
  start().process().send_signal(SIGHUP);
  EXPECT_EQ(server_->connect().ask("mn"), "MN");
  EXPECT_EQ(server_->stop().status, 0);
}

TEST_F(Serve, ShutdownCommandNeedsItsFlag) {
  EXPECT_THAT(start().connect().ask("shutdown"), StartsWith("ERROR"));
  start({"-A"}).connect().send("shutdown\r\n");
  EXPECT_EQ(server_->process().wait().status, 0);
}

TEST_F(Serve, ListensOnLoopbackUnlessToldOtherwise) {
  start();
  EXPECT_THAT(server_->wait_for_log("serving"),
              ::testing::EndsWith(format_text(" on 127.0.0.1:{}", server_->port())));
  start({"-l", "127.0.0.1,127.0.0.2", "-l", "127.0.0.3:0", "-l", "127.0.0.1"});
  EXPECT_THAT(
      server_->wait_for_log("serving"),
      ::testing::EndsWith(format_text(" on 127.0.0.1:{0}, 127.0.0.2:{0}, 127.0.0.3:{0}", server_->port())));
}

TEST_F(Serve, UnixSocketIsPrivateReplacesADeadOneAndGoesAtTheEnd) {
  const fs::path socket = dir_ / "socket";
  start({"-s", socket});
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_all);
  expect_refusal({"-s", socket}, "Address already in use", dir_ / "other");
  EXPECT_EQ(Client(socket).set("key", "value"), "STORED");
  server_->stop(SIGKILL);

  start({"-s", socket, "-a", "770"});
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_all | fs::perms::group_all);
  EXPECT_EQ(Client(socket).ask("mn"), "MN");
  EXPECT_EQ(server_->stop().status, 0);
  EXPECT_FALSE(fs::exists(socket));

  std::ofstream(socket) << "precious";
  expect_refusal({"-s", socket}, "is not a socket", heap_);
  EXPECT_EQ(fs::file_size(socket), 8U);
}

TEST_F(Serve, FlagsTakeEffect) {
  Client client = start({"-m", "8", "-I", "2m", "-t3", "-c", "77", "-M", "-U", "0", "-F"}).connect();
  EXPECT_EQ(client.stat("limit_maxbytes"), 8 * mib);
  EXPECT_EQ(client.stat("threads"), 3U);
  EXPECT_EQ(client.stat("max_connections"), 77U);
  EXPECT_THAT(client.ask("flush_all"), StartsWith("CLIENT_ERROR"));
  EXPECT_EQ(client.set("huge", std::string(2 * mib, 'x')), "SERVER_ERROR object too large for cache");
  const std::string value(1500 * kib, 'x');
  for (const char* key : {"a", "b", "c", "d", "e"}) EXPECT_EQ(client.set(key, value), "STORED");
  EXPECT_EQ(client.set("f", value), "SERVER_ERROR out of memory storing object");
  EXPECT_TRUE(client.get("a") == value);
}

TEST_F(Serve, RestartWithoutAMemoryLimitKeepsTheLastOne) {
  EXPECT_EQ(start().connect().stat("limit_maxbytes"), 64 * mib);
  EXPECT_EQ(start({"--memory-limit=1.5g"}).connect().stat("limit_maxbytes"), 1536 * mib);
  EXPECT_EQ(start({"--durability", "sync"}).connect().stat("limit_maxbytes"), 1536 * mib);
  EXPECT_EQ(server_->connect().ask("cache_memlimit 100"), "OK");
  EXPECT_THAT(server_->connect().ask("cache_memlimit 1000000"), StartsWith("MEMLIMIT_ADJUST_FAILED"));
  EXPECT_EQ(start().connect().stat("limit_maxbytes"), 100 * mib);
}

TEST_F(Serve, BadFlagIsNamedAndLeavesNoHeap) {
  const std::vector<std::pair<Flags, std::string>> cases = {
      {{"-p", "65536"}, "-p takes a number from 0 to 65535"},
      {{"-p", "http"}, "--port takes a whole number"},
      {{"-t", "0"}, "-t takes"},
      {{"-c", "0"}, "-c takes"},
      {{"-m", "0"}, "-m takes a size from 1 MiB"},
      {{"-m", "lots"}, "not 'lots'"},
      {{"-I", "100"}, "-I takes a size from 1 KiB"},
      {{"-I", "2g"}, "-I takes"},
      {{"-m", "1", "-I", "2m"}, "does not fit the memory limit"},
      {{"-a", "9"}, "octal"},
      {{"-B", "http"}, "auto or ascii or binary"},
      {{"-U", "11211"}, "no UDP"},
      {{"-l", "127.0.0.1:port"}, "does not end in a port"},
      {{"-l", "127.0.0.1,"}, "names no host"},
      {{"-s", std::string(200, 's')}, "1 to 107 bytes"},
      {{"--durability", "always"}, "epoch or sync"},
      {{"--options", "readonly"}, "readonly"},
      {{"--options", "epoch=manual"}, "nothing would become durable"},
      {{"--durability", "sync", "--options", "durability=none"}, "cannot work"},
  };
  for (const auto& [flags, cause] : cases) {
    expect_refusal(flags, cause, heap_);
    ASSERT_FALSE(fs::exists(heap_)) << cause;
  }
}

TEST_F(Serve, PortOrHeapInUseIsAnErrorThatSparesTheFirstServer) {
  Client client = start().connect();
  const std::string port = std::to_string(server_->port());
  expect_refusal({"-p", port}, "127.0.0.1:" + port + ": Address already in use", dir_ / "other");
  EXPECT_FALSE(fs::exists(dir_ / "other"));
  expect_refusal({"--options", "lock_wait=0"}, std::to_string(server_->process().id()), heap_);
  EXPECT_EQ(client.set("key", "value"), "STORED");
}

TEST_F(Serve, RootBecomesTheNamedUserBeforeItMakesTheHeap) {
  const passwd* const nobody = ::getpwnam("nobody");
  if (::geteuid() != 0 || nobody == nullptr) GTEST_SKIP() << "needs root";
  fs::permissions(dir_.path(), fs::perms::all);
  const fs::path socket = dir_ / "socket";
  start({"-u", "nobody", "-s", socket});
  EXPECT_EQ(Client(socket).set("key", "value"), "STORED");
  for (const fs::path& path : {heap_, socket}) {
    struct stat status{};
    ASSERT_EQ(::stat(path.c_str(), &status), 0);
    EXPECT_EQ(status.st_uid, nobody->pw_uid) << path;
  }
}

TEST_F(Serve, SystemdUnitsCommandStartsAServer) {
  std::ifstream unit(source_directory() / "packaging/perdure-serve.service");
  constexpr std::string_view setting = "ExecStart=perdure ";
  std::string line;
  while (std::getline(unit, line) && !line.starts_with(setting)) continue;
  ASSERT_THAT(line, StartsWith(std::string(setting)));
  // The shell expands these variables as systemd does.
  Process server({"sh", "-c", "exec \"$0\" " + line.substr(setting.size()), perdure_program()},
                 {.environment = {"STATE_DIRECTORY=" + dir_.path().string(), "FLAGS=-p 0 -m 32"}});
  ASSERT_TRUE(eventually([&] { return server.err().ends_with("\n"); }));
  server.send_signal(SIGTERM);
  const ProcessResult result = server.wait();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("cache.heap (0 items, limit 32 MiB"));
}

TEST_F(Serve, SocketOfAServerThatIsStillStartingIsNotTakenForDead) {
  const std::string socket = dir_ / "socket";
  const net::Listener starting = net::Listener::bind_path(socket, 0700);
  expect_refusal({"-s", socket}, "Address already in use", heap_);
  EXPECT_TRUE(fs::exists(socket));
}

TEST_F(Serve, DamageGivesErrorsAndNoWrongValueAndIsToldAtTheEnd) {
  const std::string value(100 * kib, 'v');
  {
    Client client = start().connect();
    for (int number = 0; number < 100; ++number)
      ASSERT_EQ(client.set(std::to_string(number), value), "STORED");
    ASSERT_EQ(server_->stop().status, 0);
  }
  Heap::open(heap_).compact();
  std::fstream(heap_ / "image", std::ios::in | std::ios::out).seekp(7 * mib).put('!');

  start();
  int errors = 0;
  for (int number = 0; number < 100; ++number) {
    try {
      EXPECT_TRUE(server_->connect().get(std::to_string(number)) == value);
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), HasSubstr("SERVER_ERROR cannot read the heap"));
      ++errors;
    }
  }
  EXPECT_THAT(errors, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(30)));
  EXPECT_THAT(server_->wait_for_log("Writes get SERVER_ERROR"), HasSubstr("image is damaged"));
  EXPECT_EQ(server_->connect().set("key", "value"), "SERVER_ERROR the heap is damaged");
  EXPECT_EQ(server_->stop().status, 2);
}

}  // namespace
}  // namespace perdure::testing
