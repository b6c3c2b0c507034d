"""Reads the streams, threads and dependencies of a recorded session."""

DEPENDENCIES = """
SELECT c.name AS kind, d.device, d.stream, d.source_device, d.source_stream, (
    SELECT group_concat(name, '') FROM (
        SELECT n.text AS name FROM operations o JOIN activities a ON a.id = o.activity_id
        JOIN names n ON n.id = a.name_id
        WHERE a.device = d.source_device AND o.stream = d.source_stream AND o.call_ns < d.record_ns
        ORDER BY o.call_ns)) AS kernels
FROM dependencies d JOIN codes c ON c.enumeration = 'dependency_kind' AND c.value = d.kind
ORDER BY d.call_ns
"""


def dependencies(run):
    """Each as its kind, the device and stream that wait, those waited for, and their kernels."""
    return [tuple(row.values()) for row in run.query(DEPENDENCIES)]
