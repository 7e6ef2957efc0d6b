#include <perdure/store.h>

#include "capi/boundary.hpp"
#include "capi/store_handle.hpp"

pd_store* pd_store_connect(const char* address, int rank, const char* options) {
  return perdure::capi::guarded([&] {
    return new pd_store{perdure::Store::connect(perdure::capi::required(address, "address"), rank,
                                                options != nullptr ? options : "")};
  });
}
