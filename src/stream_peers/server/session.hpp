#pragma once

#include <perdure/detail/function_ref.hpp>

#include <memory>
#include <optional>
#include <string>

#include "base/tasks.hpp"
#include "stream/reading/reader.hpp"
#include "stream_peers/server/settings.hpp"
#include "stream_peers/server/waits.hpp"

namespace perdure::stream_peers {

/// The server's side of one connection, with the local reader that stands in for the remote one.
///
/// One thread takes the requests and answers most. Waits and long reads get their own, so that they hold up
/// nothing else.
class Session {
 public:
  Session(net::Socket socket, const ServerSettings& settings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Serves until the connection ends.
  void run() noexcept;
  /// Tells the reader and the log why it is not served.
  void refuse(const Error& reason) noexcept;
  /// Makes `run` return. From any thread.
  void stop() const { channel_.socket().shut_down(); }

 private:
  bool greet();
  void dispatch(std::uint32_t call, const Request& request);
  void answer(std::uint32_t call, const Request& request);
  void open(std::int64_t rank);
  void start_wait(std::uint32_t call, std::int64_t after);
  void read(std::uint32_t call, const Request& request);
  /// What `work` throws becomes the call's reply.
  void attempt(std::uint32_t call, detail::FunctionRef<void()> work) noexcept;
  bool send(Reply kind, std::uint32_t call, Bytes payload);
  void reply(std::uint32_t call, Bytes payload);
  void report(std::uint32_t call, const Error& error);
  [[nodiscard]] stream::Reader& reader() const;

  const ServerSettings& settings_;
  std::string peer_;
  net::Channel channel_;
  std::unique_ptr<stream::Reader> reader_;
  std::optional<Waits> waits_;
  // Last, since their threads use all the above.
  Tasks waiting_;
  Tasks reading_;
};

}  // namespace perdure::stream_peers
