#pragma once

// Names, keys and values need not be UTF-8, so all strings cross as `bytes`. The Python layer encodes them.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace perdure::python {

/// A `string_view` borrows from its `bytes`, which cannot change, so it is safe without the GIL.
template <class String>
struct BytesCaster {
  template <class T>
  using Cast = nanobind::detail::movable_cast_t<T>;
  using Value = String;
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind looks for it
  static constexpr auto Name = nanobind::detail::const_name("bytes");

  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nanobind::handle source, std::uint32_t /*flags*/, void* /*cleanup*/) noexcept {
    if (!PyBytes_Check(source.ptr())) return false;
    value = String(PyBytes_AS_STRING(source.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(source.ptr())));
    return true;
  }

  static nanobind::handle from_cpp(std::string_view text, nanobind::rv_policy /*policy*/,
                                   void* /*cleanup*/) noexcept {
    return PyBytes_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
  }

  explicit operator String&() { return value; }
  explicit operator String&&() { return std::move(value); }

  String value;
};

}  // namespace perdure::python

template <>
struct nanobind::detail::type_caster<std::string> : perdure::python::BytesCaster<std::string> {};
template <>
struct nanobind::detail::type_caster<std::string_view> : perdure::python::BytesCaster<std::string_view> {};
