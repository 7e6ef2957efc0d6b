#pragma once

namespace perdure {

/// A list of objects that have the members `next` and `previous`. It never allocates, so it cannot fail.
template <class T>
class IntrusiveList {
 public:
  [[nodiscard]] T* front() const { return front_; }

  void push_front(T& item) {
    item.previous = nullptr;
    item.next = front_;
    if (front_ != nullptr) front_->previous = &item;
    front_ = &item;
  }

  void remove(T& item) {
    (item.previous != nullptr ? item.previous->next : front_) = item.next;
    if (item.next != nullptr) item.next->previous = item.previous;
  }

 private:
  T* front_ = nullptr;
};

}  // namespace perdure
