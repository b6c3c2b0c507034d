"""Two ranks of a job in which every field of the data model has a source. Times are in ns."""

import struct
from dataclasses import dataclass, field

from synthetic import (
    ALLOCATE,
    COPY,
    GRAPH,
    KERNEL,
    MEMSET,
    MS,
    OTHER,
    PAGEABLE,
    PENDING,
    REFUSED,
    SYNC,
    US,
    session,
)

# Thread i loads in[3i] and in[i], stores tile[2t], loads tile[4t] and stores out[2i].
PTX = b"""
.version 8.0
.target sm_80
.address_size 64
.visible .entry mix(.param .u64 in, .param .u64 out)
{
    .reg .b32 %r<8>;
    .reg .f32 %f<6>;
    .reg .b64 %rd<6>;
    .shared .align 4 .b8 tile[4096];
    ld.param.u64 %rd1, [in];
    ld.param.u64 %rd2, [out];
    mov.u32 %r1, %tid.x;
    mov.u32 %r2, %ntid.x;
    mov.u32 %r3, %ctaid.x;
    mov.u32 %r4, tile;
    mad.lo.s32 %r5, %r3, %r2, %r1;
    mad.wide.s32 %rd3, %r5, 12, %rd1;
    mad.wide.s32 %rd4, %r5, 4, %rd1;
    mad.wide.s32 %rd5, %r5, 8, %rd2;
    mad.lo.s32 %r6, %r1, 8, %r4;
    mad.lo.s32 %r7, %r1, 16, %r4;
    ld.global.f32 %f1, [%rd3];
    ld.global.f32 %f2, [%rd4];
    st.shared.f32 [%r6], %f1;
    bar.sync 0;
    ld.shared.f32 %f3, [%r7];
    fma.rn.f32 %f4, %f1, %f2, %f3;
    add.f32 %f5, %f4, %f1;
    st.global.f32 [%rd5], %f5;
    ret;
}
\0"""
MIX, SCALE, NCCL = "mix(float*, float*)", "scale(float*)", "ncclDevKernel_AllReduce"
BLOCKS, BLOCK_THREADS = 1024, 256
THREADS, FLOPS_PER_THREAD = BLOCKS * BLOCK_THREADS, 3
OCCUPANCY = {MIX: 0.75, SCALE: 0.5, NCCL: 0.25, "rare()": 1.0}
A100 = {"compute_major": 8, "compute_minor": 0, "multiprocessors": 108, "clock_khz": 1_410_000}
A100 |= {"memory_bytes_per_second": 2 * 10**12}
COUNTED_NS = 125 * US
COUNTERS = {
    "memory_l2_theoretical_sectors_global": 200_000,
    "memory_l2_theoretical_sectors_global_ideal": 90_000,
    "dram__bytes_read.sum": 3e6,
    "dram__bytes_write.sum": 2e6,
    "lts__t_sector_hit_rate.pct": 61,
}
RESULTS = {
    1: ("CUDA_ERROR_INVALID_VALUE", "invalid argument"),
    2: ("CUDA_ERROR_OUT_OF_MEMORY", "out of memory"),
}
TAGS = {"batch": "32"}
END_NS = 2100 * MS
LATE = 2000 * MS  # The host stalls until here, so long that nothing else is worth a finding.
LEVEL = ("time_ns", "live_bytes", "peak_bytes", "allocations", "deallocations")
LEVEL += ("pool_requests", "pool_hits")
LEVELS = [
    dict(zip(LEVEL, level, strict=True))
    for level in [
        (10 * US, 5000, 5000, 2, 0, 1, 0),
        (150 * US + 1, 4000, 9000, 5, 2, 4, 2),
        (LATE + 1100 * US, 7000, 9000, 7, 3, 5, 3),
    ]
]
CPU_USAGE = ("user_ns", "system_ns", "voluntary_switches", "involuntary_switches")
CPU_USAGE += ("minor_faults", "major_faults")
CPU_SAMPLES = [
    {"start_ns": start, "end_ns": end, "utilization": utilization}
    | {name: utilization * 2 + i for i, name in enumerate(CPU_USAGE)}
    for start, end, utilization in [(0, 200 * US + 1, 12.5), (200 * US + 1, END_NS, 80.5)]
]
GPU_SAMPLES = [
    {"device": device, "start_ns": start, "end_ns": end, "utilization": utilization}
    for device, start, end, utilization in [
        (0, 0, 9 * MS + 1, 97),
        (0, 9 * MS + 1, END_NS, 3),
        (1, 0, END_NS, 41),
    ]
]
WAIT = (LATE + 10 * US, 500 * US)
HOST_ONLY_RANGE = (30 * MS, 1960 * MS)


@dataclass
class Operation:
    name: str
    call: tuple  # Its start and duration, or None.
    start: int = None
    duration: int = None
    kind: int = KERNEL
    device: int = 0
    stream: int = 7
    range: str = None
    bytes: int = None
    flags: int = 0
    result: int = 0
    more: dict = field(default_factory=dict)

    @property
    def end(self):
        return self.start + self.duration


def copy(direction, call, start, duration, size, flags=0, **memory):
    more = {"direction": direction, **memory}
    options = {"kind": COPY, "bytes": size, "flags": flags, "range": "train/move", "more": more}
    return Operation(f"memcpy {direction}", call, start, duration, **options)


def operations_of(rank):
    """The comments give the idle time that each one ends."""
    launches, end = [], MS
    for i in range(120 + 7 * rank):
        start, duration = end - 10 * US, (60 + 9 * rank + 37 * i % 127) * US + i * i
        call = ((100 + i) * US, US)
        launches.append(Operation(MIX, call, start, duration, stream=1 + i % 2, range="train"))
        end = start + duration
    pinned = {"source_memory": "pinned", "target_memory": "device"}
    pageable = {"source_memory": "device", "target_memory": "pageable"}
    launches += [
        Operation(NCCL, (300 * US, US), end - 300 * US, 1000 * US, stream=3),
        copy("HtoD", (310 * US, US), end + 500 * US, 800 * US, 16_000_000, **pinned),
        # 70 us queued.
        Operation("memset", (320 * US, US), end + 1370 * US, 30 * US, MEMSET, bytes=900_000),
        # A stall, then 2 us launch-bound.
        Operation("graph", (LATE - 2 * US, 2 * US), LATE, 500 * US, GRAPH),
        # 60 us after the wait.
        Operation(SCALE, (LATE + 550 * US, 10 * US), LATE + 560 * US, 200 * US),
        # 300 us in an allocation, 40 us in its own call, and 60 us launch-bound.
        copy(
            "DtoH", (LATE + 1120 * US, 40 * US), LATE + 1160 * US, 100 * US, 600_000, PAGEABLE,
            **pageable,
        ),
        # 90 us unknown.
        Operation(SCALE, None, LATE + 1350 * US, 50 * US),
        Operation(SCALE, (330 * US, US), 2 * MS, 400 * US, device=1),
        # 100 us queued.
        Operation(SCALE, (340 * US, US), 2500 * US, 300 * US, device=1),
        Operation("rare()", (LATE + 2 * MS, US)),
        Operation(SCALE, (LATE + 3 * MS, US), flags=PENDING),
    ]  # fmt: skip
    refused = Operation(SCALE, (LATE + 4 * MS, US), flags=REFUSED, result=1)
    return launches + [refused] * (rank == 0)


def write_operation(s, op):
    more = {"api_id": s.name(f"submit {op.kind}"), **op.more}
    if op.kind == KERNEL:
        more |= {"grid_x": BLOCKS, "grid_y": 1, "grid_z": 1, "occupancy": OCCUPANCY[op.name]}
        more |= {"block_x": BLOCK_THREADS, "block_y": 1, "block_z": 1, "registers": 40}
        more |= {"static_shared_bytes": 4096, "dynamic_shared_bytes": 16}
    if op.name == MIX:
        more |= {"symbol_id": s.name("mix"), "image_id": s.once("images", bytes=PTX)}
    more |= {"kind": op.kind, "device": op.device}
    row = {key: getattr(op, key) for key in ("stream", "range", "bytes", "flags", "result")}
    s.operation(op.name, op.start, op.duration, op.call, **row, **more)
    if op.result:
        s.call("cuLaunchKernel", OTHER, *op.call, result=op.result)
    return s.activity(op.name, **more)


def write_rank(folder, rank, device=A100, counters=COUNTERS):
    path, operations = folder / f"rank{rank}.sqlite", operations_of(rank)
    fields = {"source": "recorded", "host": "node", "pid": 400 + rank, "rank": rank}
    fields |= {"world_size": 2, "end_ns": END_NS, "timing_mode": "all", "driver_version": 13000}
    fields |= {"operations_seen": len(operations) + 3, "operations_dropped": 3}
    fields |= {"operations_timed": sum(op.duration is not None for op in operations)}
    with session(path, **fields) as s:
        s.database.execute("DELETE FROM devices")
        for number in 0, 1:
            s.add("devices", device=number, name="Test GPU", **device)
        mix = {op.name: write_operation(s, op) for op in operations}[MIX]
        sample = s.add("arguments", activity_id=mix, bytes=struct.pack("QQ", 1 << 40, 1 << 41))
        sql = "UPDATE operations SET arguments_id = ? WHERE activity_id = ?"
        s.database.execute(sql, (sample, mix))
        launch = s.add("counter_launches", activity_id=mix, duration_ns=COUNTED_NS, source="ncu")
        for metric, value in counters.items():
            s.add("counters", launch_id=launch, metric=metric, value=value)
        for code, (name, description) in RESULTS.items():
            s.add("results", code=code, name=name, description=description)
        for name, value in TAGS.items():
            s.add("properties", kind="tag", name=name, value=value)
        for level in LEVELS:
            s.add("memory_levels", device=0, **level)
        for row in CPU_SAMPLES:
            s.add("cpu_samples", **row)
        for row in GPU_SAMPLES:
            s.add("gpu_samples", **row)
        for start, result in (2 * US, 2), (4 * US, 2), (6 * US, 0):
            s.call("cuMemAlloc", ALLOCATE, start, US, result=result)
        s.call("cuCtxSynchronize", SYNC, *WAIT)
        s.call("cuMemAlloc", ALLOCATE, LATE + 800 * US, 300 * US)
        s.range("load", *HOST_ONLY_RANGE)
    return path
