#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace perdure::detail {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters. Unlike `std::function` it never copies or allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef> &&
             std::is_invocable_r_v<Result, Callable&, Args...>)
  FunctionRef(Callable&& callable) noexcept  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : target_(reinterpret_cast<const void*>(std::addressof(callable))),
        call_([](const void* target, Args... args) -> Result {
          auto& bound = *reinterpret_cast<std::remove_reference_t<Callable>*>(const_cast<void*>(target));
          return static_cast<Result>(bound(std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  const void* target_;
  Result (*call_)(const void*, Args...);
};

}  // namespace perdure::detail
