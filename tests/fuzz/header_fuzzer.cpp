// Changes the header of any file, the anchor's fields included, and gives it a right checksum again.

#include <perdure/error.hpp>

#include "base/checksum.hpp"
#include "format/map_history.hpp"
#include "fuzz/support/heap_checks.hpp"
#include "fuzz/support/input.hpp"
#include "fuzz/support/sample_heap.hpp"
#include "medium/file_header.hpp"

namespace perdure::fuzz {
namespace {

bool is_known(const FileHeader& header, const FileHeader& original) {
  return header.magic == original.magic && header.version == 1 && header.required_features <= 1 &&
         header.owner == original.owner;
}

bool allows(const File& file, const FileHeader& original, Access access) {
  try {
    read_file_header(file, original.magic, original.owner, access);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void run(Input input) {
  SampleHeap& heap = SampleHeap::fresh();
  // The anchor has the most fields, so it gets half of the runs.
  const bool is_anchor = input.flag();
  const std::string name = is_anchor ? std::string(log::AnchorFile::name) : input.one_of(heap.file_names());
  const auto original = load_unaligned<FileHeader>(heap.original(name).data());
  FileHeader header = original;
  const std::size_t body_bytes = is_anchor ? sizeof(log::Anchor) : 3 * word_bytes;
  do {
    input.mutate(mutable_bytes_of(header).first(offsetof(FileHeader, body) + body_bytes));
  } while (input.goes_on());
  header.checksum = checksum_of_fields(header);
  const std::unique_ptr<File> file = heap.edit(name);
  file->write(0, bytes_of(header));
  if (name == log::AnchorFile::name) file->write(block_bytes, bytes_of(header));

  const bool known = is_known(header, original);
  require(allows(*file, original, Access::read) == known, "just the known headers allow reading");
  require(allows(*file, original, Access::write) == (known && header.readonly_features == 0),
          "just those with no read-only feature allow writing");
  if (is_sound(heap.path())) {
    require(known, "an unknown header is refused");
    require_usable(heap.path());
  }
  if (!known || header.body != original.body) return;
  const std::optional<std::uint64_t> epoch = read_sample_epoch(heap.path());
  // The one known feature says where a segment's records start, so a reader may then find damage.
  const bool moves_records =
      log::Segment::number_of(name) && header.required_features != original.required_features;
  require(epoch ? *epoch == sample::last_epoch : moves_records, "no feature changes what a reader sees");
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({data, size});
  return 0;
}
