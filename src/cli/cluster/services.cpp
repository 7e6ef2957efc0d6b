#include "cli/cluster/services.hpp"

#include <perdure/replica/graph.hpp>
#include <perdure/replica/map.hpp>
#include <perdure/replica/votes.hpp>

#include "base/error.hpp"

namespace perdure::cli {
namespace {

std::unique_ptr<replica::Service> ready_service(std::string_view name) {
  if (name == replica::MapService::service_name) return std::make_unique<replica::MapService>();
  if (name == replica::GraphService::service_name) return std::make_unique<replica::GraphService>();
  if (name == replica::VotesService::service_name) return std::make_unique<replica::VotesService>();
  return nullptr;
}

}  // namespace

std::unique_ptr<replica::Service> make_service(std::string_view name) {
  if (auto service = ready_service(name)) return service;
  fail(ErrorCode::invalid_argument,
       "--service takes map, graph or votes, not '{}'. For memcached, run 'perdure serve' with --raft", name);
}

std::optional<std::string> command_that_runs(std::string_view service) {
  if (ready_service(service)) return format_text("perdure cluster member HEAP --service {}", service);
  if (service.starts_with("memcached")) return "perdure serve HEAP --port N";
  return std::nullopt;
}

}  // namespace perdure::cli
