#pragma once

// The classic commands that change one item. The caller has checked the number of arguments.

#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {

void serve_storage(TextRequest& request, StoreMode mode);
void serve_delete(TextRequest& request);
void serve_arithmetic(TextRequest& request, bool increments);
void serve_touch(TextRequest& request);

}  // namespace perdure::server::protocol
