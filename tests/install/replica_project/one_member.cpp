// Usage: one_member HEAP HOST:PORT

#include <perdure/replica.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  using namespace perdure::replica;
  if (argc != 3) return 2;

  MapService service;
  MemberOptions options;
  options.address = argv[2];
  options.peers = {options.address};
  Member member = Member::start(argv[1], service, options);

  MapClient map({.members = options.peers, .secret = {}, .timeout = std::chrono::minutes(1)});
  map.put("greeting", "hello");
  std::printf("the cluster says %s\n", map.get("greeting").value().c_str());
  member.stop();

  auto heap = perdure::Heap::open(argv[1], "readonly");
  std::printf("the heap says %s\n", heap.find<perdure::Map>("default")->get("greeting").value().c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
