#include "medium/file_header.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace perdure {

FileHeader make_file_header(const Magic& magic, const Uuid& owner, Bytes body,
                            std::uint32_t required_features) {
  FileHeader header;
  header.magic = magic;
  header.required_features = required_features;
  header.owner = owner;
  std::ranges::copy(body, header.body.begin());
  header.checksum = checksum_of_fields(header);
  return header;
}

void write_file_header(File& file, const Magic& magic, const Uuid& owner, Bytes body, std::uint64_t offset,
                       std::uint32_t required_features) {
  file.write(offset, bytes_of(make_file_header(magic, owner, body, required_features)));
}

FileHeader read_file_header(const File& file, const Magic& magic, const std::optional<Uuid>& owner,
                            Access access, std::uint64_t offset) {
  FileHeader header;
  if (file.read(offset, mutable_bytes_of(header)) != sizeof header) {
    fail_damaged(file.path(), "it is truncated inside its header");
  }
  if (header.magic != magic) fail_damaged(file.path(), "it does not start with its magic number");
  if (header.checksum != checksum_of_fields(header))
    fail_damaged(file.path(), "its header fails its checksum");
  if (header.version != format_version) {
    fail(ErrorCode::unsupported,
         "{} has format version {}, and this release reads version {}. Use a newer Perdure", file.path(),
         header.version, format_version);
  }
  if (const std::uint32_t unknown = header.required_features & ~line_records_feature; unknown != 0) {
    fail(ErrorCode::unsupported, "{} requires the unknown features {:#x}. Use a newer Perdure", file.path(),
         unknown);
  }
  if (header.readonly_features != 0 && access == Access::write) {
    fail(ErrorCode::unsupported,
         "{} has the unknown features {:#x}, which allow only reading. Open it readonly, or use a newer "
         "Perdure",
         file.path(), header.readonly_features);
  }
  if (owner && header.owner != *owner) {
    fail_damaged(file.path(), format_text("it belongs to {}, and not to its directory's owner, {}",
                                          header.owner.to_string(), owner->to_string()));
  }
  return header;
}

std::unique_ptr<File> open_required(Medium& medium, std::string_view name, Access access) {
  auto file = medium.open(name, access);
  if (!file) fail_damaged(medium.path(), format_text("its file '{}' is missing", name));
  return file;
}

void require_size(const File& file, std::uint64_t size_bytes) {
  if (const std::uint64_t actual = file.size(); actual < size_bytes) {
    fail_damaged(file.path(), format_text("it is truncated to {} of its {} bytes", actual, size_bytes));
  }
}

}  // namespace perdure
