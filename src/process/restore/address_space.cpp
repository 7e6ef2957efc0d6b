#include "process/restore/address_space.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.hpp"
#include "base/mapping.hpp"

namespace perdure::process {
namespace {

constexpr std::uint64_t window_size = Vault::window_bytes;

/// An address for this much, with a page to spare on each side, that none of `taken` uses.
std::uint64_t find_gap(std::vector<Range> taken, std::uint64_t size_bytes) {
  std::ranges::sort(taken, {}, &Range::start);
  std::uint64_t address = 4 * gib;
  for (const Range& range : taken) {
    if (range.start > address + size_bytes) break;
    address = std::max(address, range.end + page_size);
  }
  return address;
}

/// The C library holds addresses in the vDSO, and that finds its data by its own address.
void move_kernel_mappings(const ProcessState& state, std::span<const Mapped> present, std::uint64_t spare,
                          Puppet& puppet) {
  const auto move = [&](const Region& region, std::uint64_t from, std::uint64_t to) {
    const std::uint64_t size_bytes = region.range.size_bytes();
    puppet.call("move its vDSO", SYS_mremap,
                {from, size_bytes, size_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to});
    if (region.name == "[vdso]") puppet.shift_instruction(to - from);
  };
  // Through a spare place, since the old and the new may overlap.
  std::vector<std::pair<const Region*, std::uint64_t>> parked;
  for (const Region& region : state.regions) {
    if (region.kind != Region::Kind::kernel) continue;
    const auto found = std::ranges::find(present, region.name, &Mapped::name);
    if (found == present.end() || found->range.size_bytes() != region.range.size_bytes()) {
      fail(ErrorCode::unsupported, "this kernel's {} is not that of the one that the program ran on",
           region.name);
    }
    move(region, found->range.start, spare);
    parked.emplace_back(&region, spare);
    spare += region.range.size_bytes();
  }
  for (const auto& [region, address] : parked) move(*region, address, region->range.start);
}

bool has_content(const Region& region, const std::vector<std::uint64_t>& windows) {
  if (!region.is_anonymous()) return !region.copied.empty();
  const auto window = std::ranges::lower_bound(windows, align_down(region.range.start, window_size));
  return window != windows.end() && *window < region.range.end;
}

void map_region(const Region& region, std::uint64_t protection, Puppet& puppet) {
  std::uint64_t flags = MAP_FIXED_NOREPLACE | MAP_NORESERVE |
                        (region.kind == Region::Kind::shared_file ? MAP_SHARED : MAP_PRIVATE);
  std::uint64_t descriptor = UINT64_MAX;
  if (region.is_anonymous()) {
    flags |= MAP_ANONYMOUS | (region.kind == Region::Kind::main_stack ? MAP_GROWSDOWN : 0);
  } else {
    const std::uint64_t path = puppet.put(bytes_of_text({region.name.c_str(), region.name.size() + 1}));
    descriptor = puppet.call("open " + region.name, SYS_open, {path, O_RDONLY});
  }
  puppet.call("map its memory", SYS_mmap,
              {region.range.start, region.range.size_bytes(), protection, flags, descriptor, region.offset});
  if (!region.is_anonymous()) puppet.call("close a descriptor", SYS_close, {descriptor});
}

void fill_window(std::uint64_t start, Bytes content, std::uint64_t used_bytes, const ProcessState& state,
                 const RemoteMemory& memory) {
  const auto part = [&](Range range, std::uint64_t limit_bytes) {
    return Range{std::max(range.start, start), std::min(range.end, start + limit_bytes)};
  };
  const auto write = [&](Range range) {
    if (range.start < range.end)
      memory.write(range.start, content.subspan(range.start - start, range.size_bytes()));
  };
  auto region =
      std::ranges::upper_bound(state.regions, start, {}, [](const Region& each) { return each.range.end; });
  for (; region != state.regions.end() && region->range.start < start + window_size; ++region) {
    for (const Range& copied : region->copied) write(part(copied, window_size));
    if (!region->is_anonymous()) continue;
    // Pages of zeros stay unused.
    const Range range = part(region->range, used_bytes);
    std::uint64_t run_start = range.start;
    for (std::uint64_t page = range.start; page < range.end; page += page_size) {
      if (!is_all_zero(content.subspan(page - start, page_size))) continue;
      write({run_start, page});
      run_start = page + page_size;
    }
    write({run_start, range.end});
  }
}

void fill_memory(const ProcessState& state, const Vault& vault, const std::vector<std::uint64_t>& stored,
                 const RemoteMemory& memory) {
  constexpr unsigned max_threads = 8;
  // A file's page that the process has made all zeros may lie in a window that the vault has no need of.
  std::vector<std::uint64_t> windows = stored;
  for (const Region& region : state.regions) {
    for (const Range& copied : region.copied) {
      for (std::uint64_t window = align_down(copied.start, window_size); window < copied.end;
           window += window_size)
        windows.push_back(window);
    }
  }
  std::ranges::sort(windows);
  windows.erase(std::ranges::unique(windows).begin(), windows.end());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const Mapping buffer(window_size);
    for (std::size_t place = 0; (place = next++) < windows.size();) {
      const std::uint64_t start = windows[place];
      const std::uint64_t used_bytes =
          std::ranges::binary_search(stored, start) ? vault.read_window(start, buffer.bytes()) : 0;
      fill_window(start, buffer.bytes(), used_bytes, state, memory);
      std::memset(buffer.data(), 0, used_bytes);
    }
  };
  std::vector<std::future<void>> helpers(std::clamp(std::thread::hardware_concurrency(), 1U, max_threads) -
                                         1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

void restore_bounds(const ProcessState& state, Puppet& puppet) {
  struct Request {
    Bounds bounds;
    std::uint64_t vector;
    std::uint32_t vector_bytes;
    std::uint32_t executable = UINT32_MAX;
  };
  const std::uint64_t vector = puppet.put(bytes_of_text(state.auxiliary_vector), sizeof(Request));
  const Request request = {state.bounds, vector, static_cast<std::uint32_t>(state.auxiliary_vector.size())};
  puppet.call("have its brk set", SYS_prctl,
              {PR_SET_MM, PR_SET_MM_MAP, puppet.put(bytes_of(request)), sizeof request});
}

}  // namespace

void restore_address_space(const ProcessState& state, const Vault& vault, std::span<const Mapped> present,
                           Puppet& puppet, const RemoteMemory& memory) {
  std::vector<Range> taken;
  taken.reserve(state.regions.size() + present.size());
  for (const Region& region : state.regions) taken.push_back(region.range);
  for (const Mapped& mapped : present) {
    if (mapped.is_kernels()) {
      taken.push_back(mapped.range);
    } else {
      puppet.call("unmap memory", SYS_munmap, {mapped.range.start, mapped.range.size_bytes()});
    }
  }
  const std::uint64_t spare = find_gap(taken, mib);
  move_kernel_mappings(state, present, spare, puppet);
  puppet.map_scratch(spare);

  const std::vector<std::uint64_t> windows = vault.windows();
  const auto needs_opening = [&](const Region& region) {
    return (region.protection & PROT_WRITE) == 0 && has_content(region, windows);
  };
  for (const Region& region : state.regions) {
    if (region.kind != Region::Kind::kernel)
      map_region(region, needs_opening(region) ? PROT_READ | PROT_WRITE : region.protection, puppet);
  }
  fill_memory(state, vault, windows, memory);
  for (const Region& region : state.regions) {
    if (needs_opening(region))
      puppet.call("protect its memory", SYS_mprotect,
                  {region.range.start, region.range.size_bytes(), region.protection});
  }
  restore_bounds(state, puppet);
}

}  // namespace perdure::process
