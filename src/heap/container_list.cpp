#include "heap/container_list.hpp"

#include "heap/core.hpp"

namespace perdure::detail {

std::unique_lock<std::mutex> ContainerList::acquire(ThreadState& thread) {
  core_.isolate(thread, core_.region().offset_of(&core_.region().superblock().first_container));
  return std::unique_lock(mutex_);
}

void ContainerList::prepare_to_remove(ThreadState& thread, Offset container) {
  const std::unique_lock lock = acquire(thread);
  const auto& link = core_.at<ContainerLink>(container);
  for (const Offset neighbour : {link.previous, link.next}) {
    if (neighbour != 0) core_.loader().require(neighbour);
  }
}

void ContainerList::add(ThreadState& thread, Offset container) {
  const std::unique_lock lock = acquire(thread);
  Offset& first = core_.region().superblock().first_container;
  if (first != 0) {
    Offset& back_link = core_.at<ContainerLink>(first).previous;
    core_.declare(thread, back_link);
    back_link = container;
  }
  auto& link = core_.at<ContainerLink>(container);
  link.next = first;
  link.previous = 0;
  core_.declare(thread, first);
  first = container;
}

void ContainerList::remove(ThreadState& thread, Offset container) {
  const std::unique_lock lock = acquire(thread);
  const auto& link = core_.at<ContainerLink>(container);
  Offset& forward_link = link.previous != 0 ? core_.at<ContainerLink>(link.previous).next
                                            : core_.region().superblock().first_container;
  if (link.next != 0) {
    Offset& back_link = core_.at<ContainerLink>(link.next).previous;
    core_.declare(thread, back_link);
    back_link = link.previous;
  }
  core_.declare(thread, forward_link);
  forward_link = link.next;
}

}  // namespace perdure::detail
