"""Imports get operators, Python stacks, products and collectives, as recordings do."""

import json
import struct

import pytest
from harness import warpline, warpline_sql
from samples import SAMPLES, event, import_all, import_content, kernel, nsys_export, rows

pytestmark = pytest.mark.address

AUTOGRAD = 41
EVALUATE = "autograd::engine::evaluate_function: "
OPERATIONS = """FROM operations o JOIN activities a ON a.id = activity_id
    JOIN names n ON n.id = name_id LEFT JOIN call_sites USING (stack_id)
    LEFT JOIN library_invocations i ON i.id = library_call_id
    LEFT JOIN library_signatures s ON s.id = signature_id ORDER BY call_ns"""
OPENS = "flags & (SELECT value FROM codes WHERE name = 'opens_operator') > 0"


def operator(name, ts, dur, dims=None, types=None, tid=40, category="cpu_op", **more):
    args = {"Input Dims": dims, "Input type": types} | {
        key.replace("_", " "): value for key, value in more.items()
    }
    return event(
        category, name, ts, dur, tid=tid, **{k: v for k, v in args.items() if v is not None}
    )


def function(name, ts, dur, tid=40):
    return event("python_function", name, ts, dur, tid=tid)


def launch(ts, name="gemm", tid=40, **args):
    call = event("cuda_runtime", "cudaLaunchKernel", ts, 1, tid=tid, correlation=ts)
    return [call, kernel(name, ts + 2, 1, correlation=ts, **args)]


def link(phase, number, ts, tid):
    return {"ph": phase, "cat": "fwdbwd", "id": number, "pid": 40, "tid": tid, "ts": ts}


def imported(folder, *events):
    flat = [e for item in events for e in (item if isinstance(item, list) else [item])]
    return import_content(folder, {"traceEvents": flat})


def frames(session, column):
    """For each operation, the functions of one of its stacks, innermost first."""
    sql = f"""SELECT (SELECT group_concat(text, ' ') FROM (
                  SELECT text FROM python_frames f JOIN names ON names.id = function_id
                  WHERE f.stack_id = {column} ORDER BY depth))
              FROM operations o JOIN stacks s ON s.id = o.stack_id ORDER BY call_ns"""
    return [text for (text,) in rows(session, sql)]


def test_work_belongs_to_the_outermost_operator_and_each_call_opens_once(tmp_path):
    dims = [[8, 16], [4, 16], []]
    session = imported(
        tmp_path,
        *(
            [operator("aten::linear", t, 50, dims), operator("aten::copy_", t + 1, 9, [[4]])]
            + launch(t + 2)
            + launch(t + 20)
            for t in (100, 200)
        ),
        operator("aten::cat", 300, 9, [[[2, 3], [2, 4]], []]),
        launch(301),
        launch(400),
    )
    linear = ("aten::linear", "[[8, 16], [4, 16], []]")
    assert rows(session, f"SELECT operator, shapes, {OPENS} {OPERATIONS}") == [
        *[(*linear, 1), (*linear, 0)] * 2,
        ("aten::cat", "[[[2, 3], [2, 4]], []]", 1),
        (None, None, 0),
    ]


def test_an_event_that_holds_a_whole_model_hides_no_operator(tmp_path):
    node = {"tid": AUTOGRAD, "Sequence_number": 3}
    session = imported(
        tmp_path,
        operator("DistributedDataParallel.forward", 90, 200),
        operator("Torch-Compiled Region: 0/0", 100, 100),
        operator("CompiledFunction", 101, 90, Sequence_number=3),
        [operator("triton_poi_fused_relu_0", 110, 9), *launch(111)],
        [operator("vllm::moe", 120, 9), operator("aten::mm", 121, 5), *launch(122)],
        launch(150),
        operator(EVALUATE + "CompiledFunctionBackward", 300, 100, **node),
        operator("CompiledFunctionBackward", 301, 90, **node),
        [operator("aten::mm", 310, 9, tid=AUTOGRAD), *launch(311, tid=AUTOGRAD)],
        operator(EVALUATE + "CheckpointFunctionBackward", 500, 100, **node),
        [operator("aten::relu", 510, 9, tid=AUTOGRAD), *launch(511, tid=AUTOGRAD)],
        [operator(EVALUATE + "ReluBackward0", 530, 9, **node), *launch(531, tid=AUTOGRAD)],
    )
    assert rows(session, f"SELECT operator, is_backward IS 1 {OPERATIONS}") == [
        ("triton_poi_fused_relu_0", 0),
        ("vllm::moe", 0),
        ("CompiledFunction", 0),
        ("aten::mm", 1),
        ("aten::relu", 1),
        ("ReluBackward0", 1),
    ]


def test_what_a_checkpoint_runs_again_in_a_node_has_its_own_operator_and_line(tmp_path):
    def inside(name, start, **more):
        call = operator(name, start, 9, [[start]], tid=AUTOGRAD, **more)
        return [call, *launch(start + 3, tid=AUTOGRAD)]

    node = {"tid": AUTOGRAD, "Sequence_number": 7}
    session = imported(
        tmp_path,
        function("train.py(3): main", 10, 900),
        function("model.py(12): head", 100, 50),
        operator("aten::relu", 103, 20, Sequence_number=7),
        operator(EVALUATE + "ReluBackward0", 300, 200, **node),
        operator("ReluBackward0", 301, 190, [[4]], **node),
        function("model.py(30): block", 305, 90) | {"tid": AUTOGRAD},
        inside("aten::linear", 310, Sequence_number=0),
        operator("aten::addmm", 311, 7, tid=AUTOGRAD, Sequence_number=0),
        inside("aten::ones", 330),
        operator("Twice", 349, 20, tid=AUTOGRAD, Sequence_number=1),
        inside("aten::add", 350),
        inside("aten::threshold_backward", 400),
        inside("aten::zeros", 420),
        inside("aten::mul", 440, Sequence_number=2),
    )
    assert rows(session, f"SELECT operator, shapes, line, is_backward, {OPENS} {OPERATIONS}") == [
        ("aten::linear", "[[310]]", 30, 1, 1),
        ("aten::ones", "[[330]]", 30, 1, 1),
        ("aten::add", "[[350]]", 30, 1, 1),
        ("ReluBackward0", "[[4]]", 12, 1, 1),
        ("ReluBackward0", "[[4]]", 12, 1, 0),
        ("aten::mul", "[[440]]", 12, 1, 1),
    ]


def training_step(*more):
    node = {"tid": AUTOGRAD, "Sequence_number": 7, "Fwd_thread_id": 1}
    return [
        function("train.py(3): main", 10, 900),
        function("train.py(20): before", 20, 10),
        operator("aten::view", 21, 5, Sequence_number=7),
        function("nn.Module: Net_0", 99, 60),
        function("model.py(12): forward", 100, 50),
        function("torch/nn/modules/linear.py(124): linear", 101, 40),
        function("<built-in function linear>", 102, 30),
        operator("aten::addmm", 103, 20, Sequence_number=7),
        *launch(105),
        function("torch/_tensor.py(570): backward", 300, 500),
        operator(EVALUATE + "AddmmBackward0", 400, 100, **node),
        operator("AddmmBackward0", 401, 50, [[8, 4]], **node),
        operator("aten::mm", 402, 20, tid=AUTOGRAD),
        *launch(405, tid=AUTOGRAD),
        operator("aten::sum", 460, 20, tid=AUTOGRAD),
        *launch(465, tid=AUTOGRAD),
        operator(EVALUATE + "torch::autograd::AccumulateGrad", 600, 50, tid=AUTOGRAD),
        *launch(605, tid=AUTOGRAD),
        *more,
    ]


def test_backward_work_has_its_nodes_name_and_its_forward_operators_line(tmp_path):
    session = imported(tmp_path, training_step())
    sql = f"SELECT operator, shapes, is_backward IS 1, file, line, {OPENS} {OPERATIONS}"
    assert rows(session, sql) == [
        ("aten::addmm", None, 0, "model.py", 12, 1),
        ("AddmmBackward0", "[[8, 4]]", 1, "model.py", 12, 1),
        ("AddmmBackward0", "[[8, 4]]", 1, "model.py", 12, 0),
        ("torch::autograd::AccumulateGrad", None, 1, "train.py", 3, 1),
    ]
    assert frames(session, "python_stack_id") == ["linear forward main", *["backward main"] * 3]
    assert frames(session, "forward_stack_id") == [None, *["linear forward main"] * 2, None]
    assert rows(session, "SELECT count(*) FROM notes WHERE text LIKE '%of its def%'") == [(1,)]


@pytest.mark.parametrize(
    ("links", "file"),
    [([], "train.py"), ([link("s", 1, 103, 40), link("f", 1, 401, AUTOGRAD)], "model.py")],
)
def test_only_a_link_tells_apart_two_threads_with_one_sequence_number(tmp_path, links, file):
    loader = [
        function("data.py(5): load", 200, 20, tid=42),
        operator("aten::add", 201, 5, tid=42, Sequence_number=7),
    ]
    session = imported(tmp_path, training_step(*loader, *links))
    assert rows(session, f"SELECT file {OPERATIONS}")[1:3] == [(file,)] * 2


def test_an_old_traces_call_stack_has_the_lines_that_ran(tmp_path):
    stack = "/x/site-packages/torch/nn/functional.py(9): relu;<built-in>;net (1).py(31): forward"
    old = {"category": "Operator", "Sequence_number": 5}
    session = imported(
        tmp_path,
        [operator("aten::relu", 10, 9, Call_stack=stack, **old), *launch(11)],
        operator("ReluBackward", 50, 9, tid=AUTOGRAD, Call_stack="", **old),
        launch(51, tid=AUTOGRAD),
    )
    assert rows(session, f"SELECT operator, file, line {OPERATIONS}") == [
        ("aten::relu", "net (1).py", 31),
        ("ReluBackward", "net (1).py", 31),
    ]
    assert frames(session, "python_stack_id") == ["relu forward", None]
    assert not rows(session, "SELECT 1 FROM notes WHERE text LIKE '%of its def%'")


def test_a_module_that_is_being_imported_has_no_line(tmp_path):
    session = imported(tmp_path, function("setup.py(0): <module>", 1, 20), launch(5))
    assert rows(session, f"SELECT file, line {OPERATIONS}") == [("setup.py", None)]


def test_stretches_without_calls_are_sampled_on_launching_threads(tmp_path):
    session = imported(
        tmp_path,
        function("train.py(3): main", 1000, 30000),
        function("data.py(8): decode", 1000, 5000),
        function("data.py(20): resize", 6000, 12000),
        function("data.py(40): brief", 6100, 100),
        launch(20700),
        launch(20900),
        event("cuda_runtime", "cudaDeviceSynchronize", 21000, 8000, correlation=1),
        function("log.py(1): idle", 1000, 30000, tid=50),
    )
    sql = """SELECT thread, function, start_ns / 1000, duration_ns / 1000
             FROM host_samples JOIN call_sites USING (stack_id) ORDER BY start_ns"""
    assert rows(session, sql) == [
        (40, "decode", 0, 5000),
        (40, "resize", 5000, 12000),
        (40, "main", 17000, 2700),
        (40, "main", 28000, 2000),
    ]


HALF, FP8 = "c10::Half", "c10::Float8_e4m3fn"
HUGE = 2**31
NO_PRODUCT = (None,) * 7
PRODUCTS = [
    ("mm", [[8, 16], [16, 4]], ["float"] * 2, ("fp32", 8, 4, 16, 1, 1024, 4 * (128 + 64 + 32))),
    ("mm", [[8.0, 16.0], [16, 4], [8, 4]], None, (None, 8, 4, 16, 1, 1024, None)),
    ("addmm", [[4], [8, 16], [16, 4], [], []], [HALF] * 3, ("fp16", 8, 4, 16, 1, 1024, 2 * 228)),
    ("bmm", [[3, 8, 16], [3, 16, 4]], ["c10::BFloat16"] * 2, ("bf16", 8, 4, 16, 3, 3072, 6 * 224)),
    ("baddbmm", [[], [3, 8, 16], [3, 16, 4]], ["double"] * 3, ("fp64", 8, 4, 16, 3, 3072, 8 * 673)),
    ("_int_mm", [[8, 16], [16, 4]], ["signed char"] * 2, ("int8", 8, 4, 16, 1, 1024, 192 + 128)),
    ("_scaled_mm", [[8, 16], [16, 4], [], []], [FP8, FP8], ("fp8", 8, 4, 16, 1, 1024, 224)),
    ("mm", [[HUGE, HUGE], [HUGE, HUGE]], ["float"] * 2, ("fp32", HUGE, HUGE, HUGE, 1, None, None)),
    ("mm", [[2**70, 16], [16, 4]], None, NO_PRODUCT),
    ("mm", [["s0", 16], [16, 4]], None, NO_PRODUCT),
    ("mm", [[-1, 16], [16, 4]], None, NO_PRODUCT),
    ("mm", [[None, 8, 16], [16, 4]], None, NO_PRODUCT),
    ("mm", [[{"size": 8}, 16], [16, 4]], None, NO_PRODUCT),
    ("mm", [[8, 16], [15, 4]], None, NO_PRODUCT),
    ("mm", [[8, 16]], None, NO_PRODUCT),
    ("mm", [[1] * 9000], None, NO_PRODUCT),
    ("mm", None, None, NO_PRODUCT),
    ("bmm", [[], []], None, NO_PRODUCT),
    ("bmm", [[2, 8, 16], [3, 16, 4]], None, NO_PRODUCT),
    ("matmul", [[8, 16], [16, 4]], None, NO_PRODUCT),
]


def test_a_product_has_the_right_figures_or_none(tmp_path):
    session = imported(
        tmp_path,
        *(
            [operator("aten::" + name, 10 * i, 9, dims, types), *launch(10 * i + 1)]
            for i, (name, dims, types, _) in enumerate(PRODUCTS, 1)
        ),
    )
    sql = f"SELECT data_type, m, n, k, batch, flops, s.bytes {OPERATIONS}"
    assert rows(session, sql) == [figures for *_, figures in PRODUCTS]


def test_a_product_is_only_the_librarys_kernels_and_they_show_tf32(tmp_path):
    dims, types = [[8, 4], [8, 16], [16, 4], [], []], ["float"] * 3
    session = imported(
        tmp_path,
        operator("aten::linear", 9, 100),
        operator("aten::addmm", 10, 90, dims, types, Concrete_Inputs=["", "", "", "0.", "1"]),
        [operator("aten::contiguous", 11, 5), *launch(12, "transpose")],
        launch(20, "void at::native::unrolled_elementwise_kernel<copy>"),
        launch(30, "scal_kernel"),
        launch(40, "sm90_xmma_gemm_f32f32_tf32f32_f32"),
        launch(50, "splitKreduce_kernel"),
        [operator("aten::addmm", 200, 9, dims, types), *launch(201, "cusparse::csrmm_alg2_kernel")],
    )
    assert rows(session, f"SELECT i.id {OPERATIONS}") == [(None,)] * 2 + [(1,)] * 3 + [(None,)]
    sql = "SELECT library, function, data_type, bytes FROM library_signatures"
    assert rows(session, sql) == [("pytorch", "aten::addmm", "tf32", 4 * 224)]


def comms(name, inputs, outputs, dtype="Float"):
    counts = {"In msg nelems": inputs, "Out msg nelems": outputs, "Group size": 4}
    return counts | {"Collective name": name, "dtype": dtype, "Process Group Name": "2"}


COLLECTIVES = [
    (comms("allreduce", 2**33, 2**33), "all_reduce", 2**35),
    (comms("_allgather_base", 10, 40, "BFloat16"), "all_gather", 20),
    (comms("reduce_scatter_tensor_coalesced", 40, 10), "reduce_scatter", 40),
    (comms("broadcast", 10, 10, "Long"), "broadcast", 80),
    (comms("all_to_allv", 40, 40, "Byte"), "all_to_all", 10),
    (comms("send", 10, 10, "Half"), "send", 20),
    (comms("allreduce", 2**62, 2**62), "all_reduce", None),
    (comms("allreduce", 10, 10, "Novel"), "all_reduce", None),
]


@pytest.mark.parametrize("on_kernel", [False, True])
def test_a_collective_has_nccls_count_from_its_operator_or_its_kernel(tmp_path, on_kernel):
    events = []
    for i, (args, *_) in enumerate(COLLECTIVES, 1):
        events += launch(10 * i + 3, "ncclDevKernel", **(args if on_kernel else {}))
        if not on_kernel:
            events.append(event("cpu_op", "record_param_comms", 10 * i, 9, **args))
            events.append(event("user_annotation", "nccl:all_reduce", 10 * i + 1, 7))
    sql = f"SELECT s.function, s.bytes, library, communicator, ranks {OPERATIONS}"
    assert rows(imported(tmp_path, events), sql) == [
        (name, size, "nccl", "2", 4) for _, name, size in COLLECTIVES
    ]


def test_an_old_traces_collective_has_the_size_that_its_input_shows(tmp_path):
    def collective(ts, name, dims):
        return [
            operator("record_param_comms", ts, 9),
            operator(name, ts + 1, 7, dims, ["float"] * len(dims), category="user_annotation"),
            *launch(ts + 2, "at::native::copy"),
            *launch(ts + 4, "ncclKernel"),
        ]

    session = imported(
        tmp_path,
        collective(10, "nccl:all_reduce", [[5, 6]]),
        collective(20, "nccl:all_reduce", [[5], ["s0"]]),
        collective(30, "nccl:_reduce_scatter_base", [[64]]),
    )
    found = rows(session, f"SELECT s.function, s.bytes, ranks {OPERATIONS}")
    assert found[::2] == [(None, None, None)] * 3
    assert found[1::2] == [
        ("all_reduce", 120, None),
        ("all_reduce", None, None),
        ("reduce_scatter", None, None),
    ]


def nsys_session(folder, ranges, launches, more=""):
    """Process 10 of the sample with only these ranges (start, end, text, domain, JSON, blob)."""
    changes = """DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY; DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL;
        DELETE FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE; DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME;
        DELETE FROM NVTX_EVENTS WHERE eventType != 75;
        ALTER TABLE NVTX_EVENTS ADD jsonText; ALTER TABLE NVTX_EVENTS ADD binaryData;
        INSERT INTO StringIds VALUES (99, 'ncclDevKernel');"""
    for start, end, text, domain, payload in ranges:
        as_json = f"'{json.dumps(payload)}'" if isinstance(payload, dict) else "NULL"
        blob = f"x'{payload.hex()}'" if isinstance(payload, bytes) else "NULL"
        changes += f"""INSERT INTO NVTX_EVENTS VALUES
            ({start}, {end}, 59, '{text}', NULL, 10 << 24 | 10, {domain}, {as_json}, {blob});"""
    for ts, name_id in launches:
        changes += f"""INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
                ({ts}, {ts + 1}, 10 << 24 | 10, {ts}, 2, 0);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
                ({ts + 2}, {ts + 3}, 0, 7, {ts}, 10 << 24, {name_id}, NULL, 1, 1, 1, 1, 1, 1);"""
    return import_all(nsys_export(folder / "a.db", changes + more), folder / "out")[0]


def test_emit_nvtx_gives_operators_shapes_and_products(tmp_path):
    sizes = "sizes = [[8, 16], [16, 4]]"
    names = [
        (100, 150, f"aten::mm, seq = 4, op_id = 1, {sizes}, input_op_ids = [(0,-1), (0,-1)]"),
        (200, 250, "MmBackward0, seq = 4, op_id = 2, sizes = [[8, 4]]"),
        (205, 240, f"aten::mm, {sizes}"),
        (300, 350, "aten::mm, op_id = 3, sizes = [[8, 16], [16, 4"),
    ]
    session = nsys_session(tmp_path, [(*r, 0, None) for r in names], [(110, 1), (210, 1), (310, 1)])
    assert rows(session, f"SELECT operator, shapes, is_backward IS 1, flops {OPERATIONS}") == [
        ("aten::mm", "[[8, 16], [16, 4]]", 0, 1024),
        ("MmBackward0", "[[8, 4]]", 1, 1024),
        ("aten::mm", None, 0, None),
    ]


def test_nccls_payloads_give_sizes_as_json_or_as_blobs(tmp_path):
    identity = 0xFEDC_BA98_7654_3211
    known = {"NCCL communicator ID": identity}

    def blob(size):
        return struct.pack("<6Q", 1, 77, 16, 48, identity, size)

    ranges = [
        (10, 20, "ncclCommInitRankConfig", known | {"No. of ranks": 8, "Rank": 1}),
        (100, 150, "ncclAllReduce", known | {"Message size [bytes]": 4096}),
        (200, 201, "ncclGroupStart", None),
        (202, 203, "ncclAllGather", blob(100)),
        (204, 205, "ncclAllGather", blob(20)),
        (206, 250, "ncclGroupEnd", None),
        (300, 350, "ncclBroadcast", blob(100)[:40]),
        (400, 401, "ncclGroupStart", None),
        (402, 403, "ncclSend", blob(64)),
        (404, 405, "ncclRecv", blob(32)),
        (406, 450, "ncclGroupEnd", None),
    ]
    schema = """
        CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES (domainId, schemaId, idx, type, name, offset);
        INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES
            (1, 77, 0, 18, 'NCCL communicator ID', NULL),
            (1, 77, 1, 22, 'Message size [bytes]', 8);"""
    ranges = [(start, end, name, 1, payload) for start, end, name, payload in ranges]
    session = nsys_session(tmp_path, ranges, [(t, 99) for t in (110, 210, 310, 410)], schema)
    assert rows(session, f"SELECT s.function, s.bytes, communicator, ranks {OPERATIONS}") == [
        ("all_reduce", 4096, hex(identity), 8),
        ("all_gather", 120, hex(identity), 8),
        ("broadcast", None, None, None),
        ("send", 64, hex(identity), 8),
    ]


def test_jaxs_kernels_have_their_hlo_operation_and_its_source(tmp_path):
    trace = json.loads((SAMPLES / "xla.json").read_text())
    for item in trace["traceEvents"]:
        if item.get("name") == "gemm" and "args" in item:
            item["args"] |= {"hlo_op": "custom-call.7", "source": "/src/model.py:12"}
    sql = "SELECT operator, file, line, function FROM profiling_data WHERE kernel_name = 'gemm'"
    assert rows(import_content(tmp_path, trace), sql) == [
        ("custom-call.7", "/src/model.py", 12, None)
    ]


def test_operators_and_library_calls_come_back_from_an_export(tmp_path):
    node = {"tid": AUTOGRAD, "Sequence_number": 7}
    sizes = {"Collective name": "allreduce", "In msg nelems": 64, "dtype": "Float", "Group size": 4}
    session = imported(
        tmp_path,
        function("train.py(3): main", 10, 900),
        operator("aten::mm", 100, 50, [[8, 16], [16, 4]], ["float"] * 2),
        launch(101) + launch(110),
        operator("aten::item", 200, 20, [[1]]),
        event("cuda_runtime", "cudaStreamSynchronize", 201, 9, correlation=201),
        operator("ReluBackward0", 300, 20, [[8, 4]], **node),
        launch(301, "relu", tid=AUTOGRAD),
        launch(400, "ncclDevKernel_Generic", **sizes),
    )
    warpline("export", session, "--format", "perfetto", "-o", tmp_path / "exported.json")
    (again,) = import_all(tmp_path / "exported.json", tmp_path / "again")
    sql = f"SELECT operator, shapes, is_backward IS 1, line, {OPENS}, flops, ranks {OPERATIONS}"
    product = ("aten::mm", "[[8, 16], [16, 4]]", 0, 3)
    assert rows(again, sql) == [
        (*product, 1, 1024, None),
        (*product, 0, 1024, None),
        ("ReluBackward0", "[[8, 4]]", 1, 3, 1, None, None),
        (None, None, 0, 3, 0, None, 4),
    ]
    assert rows(again, "SELECT count(*) FROM library_invocations") == [(2,)]
    waits = "SELECT operator, shapes FROM calls JOIN call_sites USING (stack_id)"
    assert rows(again, waits) == [("aten::item", "[[1]]")]


def test_older_rocm_ties_work_to_its_call_by_the_external_id_and_gives_no_size(tmp_path):
    session = imported(
        tmp_path,
        operator("aten::mm", 100, 50, External_id=8),
        event("cuda_runtime", "hipExtModuleLaunchKernel", 101, 3, **{"External id": 7}),
        event("kernel", "Cijk", 110, 9, 2, 0, **{"External id": 7}),
        operator("aten::zero_", 200, 50, External_id=7),
        event("cuda_runtime", "hipMemsetAsync", 201, 3, **{"External id": 8}),
        event("gpu_memset", "FillBuffer", 210, 9, 2, 0, **{"External id": 8}),
    )
    assert rows(session, f"SELECT operator {OPERATIONS}") == [("aten::mm",), ("aten::zero_",)]
    assert warpline_sql(session, "SELECT bytes FROM transfers") == [{"bytes": None}]


def test_a_compiled_region_is_not_shortened_to_its_number(tmp_path):
    region = operator("Torch-Compiled Region" + " of a model" * 9 + ": 0/0", 100, 50)
    session = imported(tmp_path, region, launch(101))
    report = warpline("report", session).stdout
    assert "Torch-Comp" in report and "../0" not in report
