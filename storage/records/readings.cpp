#include "storage/records/readings.h"

#include "storage/connection.h"

namespace fabscope::storage {
namespace {

void write_whole(Handle& db, const std::string& source, const FoldedSnapshot& snapshot,
                 const std::vector<Baseline>& baselines) {
  run(db.prepared("INSERT OR REPLACE INTO readings VALUES (?, ?)"), source,
      Blob{encode_readings(snapshot, baselines)});
  run(db.prepared("DELETE FROM counts WHERE id = ?"), source);
}

}  // namespace

void write_readings(Handle& db, const Changes& changes) {
  for (const auto& [source, baselines] : changes.baselines) {
    const FoldedSnapshot& snapshot = *changes.view.sources.find(source)->folded;
    if (changes.outlines.contains(source)) {
      write_whole(db, source, snapshot, baselines);
    } else {
      run(db.prepared("INSERT INTO counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2"), source,
          Blob{pack(encode(Counts{snapshot.numbers(), baselines}))});
    }
  }
  for (const std::string& source : changes.coverage) {
    if (changes.view.sources.find(source)) continue;
    run(db, "DELETE FROM readings WHERE id = ?", source);
    run(db, "DELETE FROM counts WHERE id = ?", source);
  }
}

std::pair<FoldedSnapshot, std::vector<Baseline>> load_readings(Handle& db, const std::string& source) {
  Statement& row =
      db.prepared("SELECT readings.body, counts.body FROM readings LEFT JOIN counts USING (id) WHERE id = ?");
  if (!with(row, source).executeStep()) throw damaged();
  Readings readings = decode_readings(bytes_at(row, 0));
  FoldedSnapshot snapshot(readings.snapshot);
  if (row.getColumn(1).isNull()) return {std::move(snapshot), std::move(readings.baselines)};
  Counts counts = decode<Counts>(unpack(bytes_at(row, 1)));
  std::optional<FoldedSnapshot> later = snapshot.with(std::move(counts.numbers));
  if (!later) throw damaged();
  return {std::move(*later), std::move(counts.baselines)};
}

void retime_readings(Handle& db, const MoveTime& move) {
  for (const std::string& source : all_rows<std::string>(db, "SELECT id FROM readings")) {
    auto [snapshot, baselines] = load_readings(db, source);
    const Readings moved = retimed(Readings{snapshot.unfold(), std::move(baselines)}, move);
    write_whole(db, source, FoldedSnapshot(moved.snapshot), moved.baselines);
  }
}

}  // namespace fabscope::storage
