-- name: list_staged_allocations
-- The release of a block from before the trace is left out.
SELECT kind, nullif(device, -1), bytes, time_ns - ?2, freed_ns - ?2 FROM (
    SELECT *, lead(time_ns) OVER (PARTITION BY device, address ORDER BY time_ns, rowid) AS freed_ns
    FROM memory_events WHERE process = ?1)
WHERE kind NOT NULL ORDER BY time_ns

-- name: derive_memory_levels
-- Run on the session, once it has its allocations.
INSERT OR REPLACE INTO memory_levels
    (device, time_ns, live_bytes, peak_bytes, allocations, deallocations)
SELECT device, time_ns, live_bytes, max(live_bytes) OVER so_far, allocations, deallocations
FROM (SELECT device, time_ns, total(bytes) OVER so_far AS live_bytes,
          sum(allocated) OVER so_far AS allocations, sum(NOT allocated) OVER so_far AS deallocations
      FROM (SELECT coalesce(device, -1) AS device, allocated_ns AS time_ns, bytes, 1 AS allocated
            FROM allocations
            UNION ALL
            SELECT coalesce(device, -1), freed_ns, -bytes, 0 FROM allocations WHERE freed_ns NOT NULL)
      WINDOW so_far AS (PARTITION BY device ORDER BY time_ns))
WINDOW so_far AS (PARTITION BY device ORDER BY time_ns)

-- name: list_staged_levels
-- Only those that differ from the one before.
SELECT device, time_ns - ?2, live_bytes, peak_bytes FROM (
    SELECT *, max(live_bytes) OVER so_far AS peak_bytes, lag(live_bytes) OVER so_far AS before
    FROM level_events WHERE process = ?1
    WINDOW so_far AS (PARTITION BY device ORDER BY time_ns, rowid))
WHERE live_bytes IS NOT before
