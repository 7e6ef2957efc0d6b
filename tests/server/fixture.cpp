#include "server/fixture.hpp"

namespace perdure::testing {

std::string perdure_program() { return PERDURE_PROGRAM; }
std::filesystem::path source_directory() { return PERDURE_SOURCE_DIR; }

SimulatedServer::SimulatedServer(const std::filesystem::path& path, server::Durability durability,
                                 unsigned threads, const std::string& options)
    : heap_(Heap::open(path, "medium=sim," + options)) {
  server::Settings settings;
  settings.port = 0;
  settings.threads = threads;
  settings.durability = durability;
  server::CacheEnvironment environment;
  environment.log = [this](std::string_view line) {
    const std::lock_guard lock(mutex_);
    log_.append(line).append("\n");
  };
  server_.emplace(loop_, server::bind_listeners(settings), heap_, path.string(), settings, environment);
  thread_ = std::thread([this] { loop_.run(); });
}

std::string SimulatedServer::log() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

void SimulatedServer::stop() {
  if (!server_) return;
  request_stop();
  thread_.join();
  server_.reset();
}

}  // namespace perdure::testing
