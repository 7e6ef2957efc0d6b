// The models of libc, PMDK and Perdure.

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include "compiler/lint/program/model.hpp"
#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

using enum Action;

class Library {
 public:
  Library() {
    add_processors();
    add_libc();
    add_pmem();
    add_pool_objects();
    add_pool_transactions();
    add_perdure();
  }

  [[nodiscard]] const Model* find(llvm::StringRef name) const {
    const auto found = models_.find(name);
    return found == models_.end() ? nullptr : &found->second;
  }

 private:
  static constexpr int none = Step::none;
  static constexpr int result = Step::result;

  static Step number(std::int64_t value) { return {.action = give_number, .detail = value}; }
  static Step block(Origin origin, int alignment = none, int memory = none) {
    return {allocate, none, none, alignment, static_cast<int>(origin), memory};
  }
  static Step root(Origin origin, int name = none, int memory = none) {
    return {find_root, name, none, none, static_cast<int>(origin), memory};
  }

  void add(llvm::StringRef names, const Model& model) {
    for (const llvm::StringRef name : llvm::split(names, ' ')) models_[name] = model;
  }

  void add_processors() {
    add("llvm.x86.clwb llvm.x86.clflushopt", {{flush_line, 0}});
    add("llvm.x86.sse2.clflush", {{flush_line_and_wait, 0}});
    add("llvm.x86.sse.sfence", {drain_});
    add("llvm.x86.sse2.mfence llvm.aarch64.dsb llvm.aarch64.dmb", {fence_step(Fence::general)});
    add("llvm.x86.directstore32", {{stream, 0, none, 1, 4}});
    add("llvm.x86.directstore64", {{stream, 0, none, 1, 8}});
    add("llvm.x86.movdir64b", {{stream, 0, none, none, 64}});
    add("llvm.x86.sse2.maskmov.dqu", {{stream, 2, none, none, 16}});
    add("llvm.expect llvm.threadlocal.address llvm.ptr.annotation llvm.launder.invariant.group llvm.ptrmask",
        {{give, 0}});
  }

  void add_libc() {
    add("memcpy memmove llvm.memcpy llvm.memmove llvm.memcpy.inline __memcpy_chk",
        {{copy, 0, 2, 1}, {give, 0}});
    add("memset llvm.memset llvm.memset.inline __memset_chk", {{fill, 0, 2, 1}, {give, 0}});
    add("bzero explicit_bzero", {{fill, 0, 1}});
    add("strncpy", {{copy, 0, 2}, {give, 0}});
    add("strcpy", {{copy_text, 0, none, 1}, {give, 0}});
    add("stpcpy strcat strncat strlcpy sprintf snprintf vsprintf vsnprintf", {{write_some, 0}});
    add("fread fgets", {{write_some, 0, none, none, 1}});
    add("read pread pread64 recv", {{write_some, 1, none, none, 1}});
    add("strlen", {{give_length, 0}});
    add("malloc valloc", {block(Origin::heap)});
    add("strdup strndup realloc", {block(Origin::heap)});
    add("calloc", {block(Origin::heap), {zero_block}});
    add("aligned_alloc memalign", {block(Origin::heap, 0)});
    add("posix_memalign", {block(Origin::heap, 1), {put_result, 0}, number(0)});
    add("mmap mmap64", {block(Origin::mapping)});
    add("msync", {{sync_pages, 0}, number(0)});
    add("free", {{release, 0}});
    models_["operator new"] = {block(Origin::heap)};
    models_["operator delete"] = {{release, 0}};
  }

  /// The three libraries have these in common. libpmemobj's take the pool first, so `at` is 1.
  void add_flushing(const std::string& prefix, const std::string& suffix, int at) {
    constexpr std::int64_t no_drain = 1;
    constexpr std::int64_t no_flush = 1 << 5;
    add(prefix + "flush" + suffix, {{flush, at, at + 1}, number(0)});
    add(prefix + "persist" + suffix, {{flush, at, at + 1}, drain_, number(0)});
    add(prefix + "drain" + suffix, {drain_});
    for (const std::string name : {"memcpy", "memmove", "memset"}) {
      const Step write = {name == "memset" ? fill : copy, at, at + 2, at + 1};
      const Step write_back = {flush, at, at + 2};
      const std::string full_name = prefix + name;
      add(full_name + "_persist", {write, write_back, drain_, {give, at}});
      add(full_name + "_nodrain", {write, write_back, {give, at}});
      add(full_name + suffix, {write,
                               {flush, at, at + 2, none, 0, at + 3, no_flush},
                               {fence, none, none, none, drain_.detail, at + 3, no_flush | no_drain},
                               {give, at}});
    }
  }

  void add_pmem() {
    add_flushing("pmem_", "", 0);
    // libpmem2 hands out pointers to functions. These go by the names of their types.
    add_flushing("pmem2_", "_fn", 0);
    add("pmem_deep_flush", {{flush, 0, 1}});
    add("pmem_deep_drain", {implied_, number(0)});
    add("pmem_deep_persist", {{flush, 0, 1}, drain_, number(0)});
    add("pmem_msync", {{sync_pages, 0}, number(0)});
    add("pmem2_deep_flush", {{sync_pages, 1}, number(0)});
    add("pmem_is_pmem", {number(1)});
    add("pmem_has_auto_flush", {number(0)});
    add("pmem_map_file", {{forget, 4}, {put_one, 5, none, 0, 4}, block(Origin::persistent)});
    add("pmem2_map_get_address", {root(Origin::persistent, 0)});
  }

  void add_pool_objects() {
    add_flushing("pmemobj_", "", 1);
    add("pmemobj_xflush", {{flush, 1, 2}, number(0)});
    add("pmemobj_xpersist", {{flush, 1, 2}, drain_, number(0)});
    // A PMEMoid is passed as two words. Its offset stands for the object's address.
    add("pmemobj_direct pmemobj_direct_inline", {{give_pool_pointer, 1}});
    add("pmemobj_oid", {{give_oid, 0}});
    add("pmemobj_root pmemobj_root_construct", {root(Origin::pool), oid_});
    const Step construct = {call_constructor};
    add("pmemobj_alloc pmemobj_xalloc",
        {block(Origin::pool), construct, implied_, {publish, result}, {put_oid, 1}, number(0)});
    add("pmemobj_zalloc",
        {block(Origin::pool), {zero_block}, implied_, {publish, result}, {put_oid, 1}, number(0)});
    add("pmemobj_realloc pmemobj_zrealloc pmemobj_strdup pmemobj_wcsdup",
        {block(Origin::pool), implied_, {publish, result}, {put_oid, 1}, number(0)});
    add("pmemobj_list_insert_new",
        {block(Origin::pool), construct, implied_, {publish, result}, {forget, 2}, oid_});
    add("pmemobj_list_insert pmemobj_list_remove pmemobj_list_move", {implied_, {forget, 2}, number(0)});
    add("pmemobj_free", {implied_, {forget, 0}});
    add("pmemobj_reserve pmemobj_xreserve", {block(Origin::pool), oid_});
    add("pmemobj_set_value", {{forget, 2}});
    add("pmemobj_publish", {implied_, {publish}, number(0)});
  }

  void add_pool_transactions() {
    add("pmemobj_tx_begin", {{begin_transaction}, number(0)});
    add("pmemobj_tx_stage", {{give_stage}});
    add("pmemobj_tx_process", {{next_stage}});
    add("pmemobj_tx_commit", {{commit}});
    add("pmemobj_tx_end", {{end_transaction}, number(0)});
    add("pmemobj_tx_abort longjmp _longjmp siglongjmp", {{stop}});
    add("setjmp _setjmp sigsetjmp __sigsetjmp", {number(0)});
    add("pmemobj_tx_add_range pmemobj_tx_xadd_range", {{log, 1, 3, 2}, number(0)});
    add("pmemobj_tx_add_range_direct pmemobj_tx_xadd_range_direct", {{log, 0, 1}, number(0)});
    add("pmemobj_tx_alloc pmemobj_tx_xalloc", {block(Origin::transaction), oid_});
    add("pmemobj_tx_zalloc", {block(Origin::transaction), {zero_block}, oid_});
    add("pmemobj_tx_realloc pmemobj_tx_zrealloc pmemobj_tx_strdup pmemobj_tx_xstrdup pmemobj_tx_wcsdup "
        "pmemobj_tx_xwcsdup",
        {block(Origin::transaction), oid_});
    add("pmemobj_tx_free pmemobj_tx_xfree", {{release, 1}, number(0)});
  }

  void add_perdure() {
    const Step begin = {begin_section};
    const Step end = {end_section};
    add("pd_write_begin pd_write_join pd_tx_begin pd_tx_begin_as", {begin, number(0)});
    add("pd_write_end pd_tx_commit pd_tx_abort", {end, number(0)});
    add("pd_transact", {begin, {call_body}, end});
    add("pd_will_write perdure::will_write", {{declare, 0, 1}});
    add("pd_tx_write perdure::Transaction::write_bytes",
        {{declare, 1, 3, none, 1}, {copy, 1, 3, 2}, number(0)});
    add("pd_tx_read perdure::Transaction::read_bytes", {{copy, 2, 3, 1}, number(0)});
    add("perdure::Transaction::read_word", {{give_word, 1}});
    add("pd_alloc", {block(Origin::watched)});
    add("pd_alloc_marked", {block(Origin::marked)});
    add("pd_alloc_aligned", {block(Origin::watched, 2, 3)});
    add("pd_root", {root(Origin::watched, 1)});
    add("pd_root_marked", {root(Origin::marked, 1)});
    add("pd_root_versioned", {root(Origin::watched, 1, 4)});
    add("pd_free perdure::Heap::deallocate perdure::Heap::destroy_block", {{release, 1}});

    // A Section that was moved from is destroyed too.
    add("perdure::Heap::write perdure::Section::join perdure::Section::Section", {begin});
    add("perdure::Heap::try_write", {begin, {put_one, 0, none, 8, 1}});
    add("perdure::Section::~Section", {end});
    add("perdure::Heap::run_transaction", {begin, block(Origin::heap), {call_function_ref}, end});
    add("perdure::Heap::allocate", {block(Origin::watched, 2, 3)});
    add("perdure::Heap::make_block", {block(Origin::watched, 2, 3), {call_function_ref}});
    add("perdure::Heap::open_root", {root(Origin::watched, 2, 4)});
    // perdure::ptr stores a distance, for which the address stands.
    add("perdure::ptr::target_of perdure::ptr::stored_for", {{give, 1}});
  }

  const Step drain_ = fence_step(Fence::stores);
  const Step implied_ = fence_step(Fence::implied);
  const Step oid_ = {give_oid, result};
  llvm::StringMap<Model> models_;
};

}  // namespace

const Model* library_model(llvm::StringRef plain_name) {
  static const Library library;
  return library.find(plain_name);
}

bool is_harmless_library_function(const llvm::Function& function, llvm::StringRef plain_name) {
  if (starts_with_any(plain_name,
                      "llvm. std:: __ pthread_ sem_ clock_ pmem_ pmem2_ pmemobj_ _pobj_ pd_ perdure::") ||
      is_among(
          plain_name,
          "munmap madvise mlock mprotect close fsync fdatasync ftruncate posix_fallocate pwrite send time "
          "rand srand rand_r random sleep usleep nanosleep sched_yield getpid fflush")) {
    return true;
  }
  static const llvm::TargetLibraryInfoImpl known{llvm::Triple(function.getParent()->getTargetTriple())};
  llvm::LibFunc which{};
  return known.getLibFunc(function.getName(), which);
}

}  // namespace perdure::lint
