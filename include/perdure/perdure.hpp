#pragma once

// All of Perdure's C++ API. Start reading at heap.hpp.

#include <perdure/allocator.hpp>
#include <perdure/error.hpp>
#include <perdure/graph.hpp>
#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>
#include <perdure/logged.hpp>
#include <perdure/map.hpp>
#include <perdure/mutex.hpp>
#include <perdure/options.hpp>
#include <perdure/priority_queue.hpp>
#include <perdure/ptr.hpp>
#include <perdure/queue.hpp>
#include <perdure/section.hpp>
#include <perdure/stats.hpp>
#include <perdure/store.hpp>
#include <perdure/string.hpp>
#include <perdure/transaction.hpp>
#include <perdure/vector.hpp>
