#pragma once

#include <perdure/replica/client.hpp>
#include <perdure/replica/member.hpp>

#include <string_view>

namespace perdure::replica {

// Each throws `Error` unless every field is within its limits, and spells all addresses in full.
ClientOptions checked(ClientOptions options);
MemberOptions checked(MemberOptions options);

std::string checked_service_name(std::string_view name);

}  // namespace perdure::replica
