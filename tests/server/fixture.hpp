#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "medium/sim/memory_recorder.hpp"
#include "server/server.hpp"
#include "support/client.hpp"

namespace perdure::testing {

std::string perdure_program();
std::filesystem::path source_directory();

/// A server in this process, with one worker unless told otherwise, on a disk that the test controls.
class SimulatedServer {
 public:
  SimulatedServer(const std::filesystem::path& path, server::Durability durability, unsigned threads = 1,
                  const std::string& options = "");
  SimulatedServer(const SimulatedServer&) = delete;
  SimulatedServer& operator=(const SimulatedServer&) = delete;
  ~SimulatedServer() { stop(); }

  [[nodiscard]] Client connect() const { return Client(server_->settings().port); }
  [[nodiscard]] std::string log() const;
  void request_stop() { server_->request_stop(); }
  /// Leaves the heap open.
  void stop();

  /// While a thread holds its lock, the disk stands still.
  std::shared_ptr<sim::MemoryRecorder> disk = sim::MemoryRecorder::start();

 private:
  mutable std::mutex mutex_;
  std::string log_;
  Heap heap_;
  net::Loop loop_;
  std::optional<server::Server> server_;
  std::thread thread_;
};

}  // namespace perdure::testing
