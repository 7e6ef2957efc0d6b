#include <perdure/replica/client.hpp>

#include "replica/client/lines.hpp"

namespace perdure::replica {

Client::Client(std::string_view service, ClientOptions options)
    : lines_(std::make_unique<Lines>(service, std::move(options))) {}
Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

std::string Client::update(std::string_view request) { return lines_->call(true, request); }
std::string Client::read(std::string_view request) { return lines_->call(false, request); }
void Client::send_update(std::string_view request) { lines_->push(true, request); }
void Client::send_read(std::string_view request) { lines_->push(false, request); }
void Client::flush() { lines_->flush(); }
std::size_t Client::pending() const { return lines_->size(); }

std::string_view Client::receive() {
  if (pending() == 0) fail(ErrorCode::misuse, "receive has no request to wait for");
  return lines_->await().value_or("");
}

}  // namespace perdure::replica
