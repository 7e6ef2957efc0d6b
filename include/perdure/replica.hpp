#pragma once

// Services that survive the loss of a machine. Link `perdure::replica`, and see docs/replication.md.

#include <perdure/replica/client.hpp>
#include <perdure/replica/cluster.hpp>
#include <perdure/replica/graph.hpp>
#include <perdure/replica/map.hpp>
#include <perdure/replica/member.hpp>
#include <perdure/replica/service.hpp>
#include <perdure/replica/votes.hpp>
