#include "heap/root_entry.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/format.hpp"

namespace perdure::detail {
namespace {

std::string demangle(std::string_view mangled) {
  std::string name(mangled);
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> spelled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, &status), std::free);
  return spelled ? spelled.get() : name;
}

std::string describe(const RootType& type) {
  return type.name.empty() ? "plain bytes, from C" : format_text("'{}'", demangle(type.name));
}

}  // namespace

RootType RootEntry::type() const {
  return {type_name(), abi(), fingerprint, size_bytes, 0, version, space == Space::container};
}

RootInfo RootEntry::info() const {
  return {std::string(name()),
          demangle(type_name()),
          version,
          size_bytes,
          space == Space::watched ? Memory::watched : Memory::marked,
          space == Space::container};
}

std::string find_mismatch(const RootType& stored, const RootType& wanted, TypeName names) {
  // With no fingerprint, as for a map or a root made from C, the name is all that says which type it is.
  const bool name_matters =
      names == TypeName::must_match || stored.fingerprint == 0 || wanted.fingerprint == 0;
  if (name_matters && stored.name != wanted.name) {
    return format_text("it was stored as {}, not as {}", describe(stored), describe(wanted));
  }
  if (stored.version != wanted.version) {
    return format_text("it was stored as version {}, not version {}", stored.version, wanted.version);
  }
  if (stored.abi != wanted.abi) {
    return format_text("it was stored with the standard library '{}', not '{}'", stored.abi, wanted.abi);
  }
  if (stored.size_bytes != wanted.size_bytes) {
    return format_text("it was stored with a size of {} bytes, not {}", stored.size_bytes, wanted.size_bytes);
  }
  if (stored.fingerprint != wanted.fingerprint) {
    return format_text("the layout of {} has changed since it was stored", describe(wanted));
  }
  return {};
}

}  // namespace perdure::detail
