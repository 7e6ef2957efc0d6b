#include "stream/stored/format.hpp"

#include "stream/descriptions.hpp"

namespace perdure::stream {
namespace {

constexpr Magic arrays_magic = {'P', 'D', 'A', 'R', 'R', 'A', 'Y', 'S'};

struct HeadFields {
  std::uint64_t rank;
  std::uint64_t ranks;
  std::uint64_t run;
  std::int64_t common;
  std::uint64_t rewound_in;
  std::int64_t rewound_to;
  std::uint64_t earlier_rewound_in;
  std::uint64_t timeline;
};

struct SegmentFields {
  std::uint64_t number;
  std::uint64_t first_version;
  std::uint64_t rank;
  std::uint64_t ranks;
  std::uint64_t run;
};

}  // namespace

Head Head::from(const Uuid& owner, const log::Anchor& anchor) {
  const auto fields = std::bit_cast<HeadFields>(anchor.owner_fields);
  return {.identity = {owner, fields.rank, fields.ranks, fields.run},
          .first_segment = anchor.start.segment,
          .last_segment = anchor.last_segment,
          .oldest = static_cast<std::int64_t>(anchor.start.batch),
          .durable = static_cast<std::int64_t>(anchor.durable_batch),
          .common = fields.common,
          .generation = anchor.generation,
          .timeline = fields.timeline,
          .rewound_in = fields.rewound_in,
          .earlier_rewound_in = fields.earlier_rewound_in,
          .rewound_to = fields.rewound_to,
          .is_finished = anchor.is_sealed != 0};
}

log::Anchor Head::to_anchor() const {
  const HeadFields fields{identity.rank, identity.ranks, identity.run,       common,
                          rewound_in,    rewound_to,     earlier_rewound_in, timeline};
  return {.start = {first_segment, SegmentHeader::first_offset, static_cast<std::uint64_t>(oldest)},
          .last_segment = last_segment,
          .durable_batch = static_cast<std::uint64_t>(durable),
          .generation = generation,
          .is_sealed = is_finished ? 1U : 0U,
          .owner_fields = std::bit_cast<log::OwnerFields>(fields)};
}

SegmentHeader SegmentHeader::read(const File& file, const std::optional<Uuid>& owner) {
  const FileHeader header = read_file_header(file, arrays_magic, owner, Access::read);
  const auto fields = header.body_as<SegmentFields>();
  if (fields.first_version == 0 || fields.first_version >= log::count_limit) {
    fail_damaged(file.path(), "its first version is impossible");
  }
  return {{header.owner, fields.rank, fields.ranks, fields.run},
          fields.number,
          static_cast<std::int64_t>(fields.first_version)};
}

FileHeader SegmentHeader::to_file_header() const {
  const SegmentFields fields{number, static_cast<std::uint64_t>(first_version), identity.rank, identity.ranks,
                             identity.run};
  return make_file_header(arrays_magic, identity.owner, bytes_of(fields), 0);
}

void encode_entry(Encoder& out, std::string_view name, Change change, const ArrayLayout& layout,
                  std::span<const Run> runs) {
  out.text(name);
  out.number(static_cast<std::uint64_t>(change));
  if (change == Change::removal) return;
  encode(out, layout);
  out.number(runs.size());
  for (const Run& run : runs) {
    for (const std::uint64_t field : {run.first_block, run.blocks, run.offset, run.table_place}) {
      out.number(field);
    }
  }
}

Entry decode_entry(Decoder& in, std::uint64_t start, const BatchExtent& extent) {
  Entry entry;
  entry.change = static_cast<Change>(in.number_up_to(static_cast<std::uint64_t>(Change::removal)));
  if (entry.change == Change{}) in.refuse();
  if (entry.change == Change::removal) return entry;
  entry.layout = decode_layout(in);
  const std::uint64_t size_bytes = entry.layout.size_bytes();
  const std::uint64_t blocks = divide_up(size_bytes, block_bytes);
  const std::uint64_t table_places = (extent.index_offset - extent.table_offset) / word_bytes;
  std::uint64_t next_block = 0;
  std::uint64_t covered_blocks = 0;
  for (std::size_t left = in.count(); left > 0; --left) {
    Run& run = entry.runs.emplace_back();
    run.first_block = in.number_up_to(blocks);
    run.blocks = in.number_up_to(blocks - run.first_block);
    run.offset = in.number_up_to(extent.table_offset);
    run.table_place = in.number_up_to(table_places);
    if (run.blocks == 0 || run.first_block < next_block || run.offset < start ||
        run.offset % line_bytes != 0 ||
        std::min(run.blocks * block_bytes, size_bytes - run.first_block * block_bytes) >
            extent.table_offset - run.offset ||
        run.blocks > table_places - run.table_place) {
      in.refuse();
    }
    next_block = run.end_block();
    covered_blocks += run.blocks;
  }
  if (entry.change == Change::whole && (covered_blocks != blocks || entry.runs.size() > 1)) in.refuse();
  return entry;
}

}  // namespace perdure::stream
