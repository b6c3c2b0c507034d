"""Kernels are sorted into kinds of work by their names, and by what launched them."""

import pytest
from harness import warpline, warpline_sql
from kernel_names import (
    ADD,
    ARGMAX,
    CAST,
    FOREACH,
    GEMM,
    LOG_SOFTMAX,
    SOFTMAX,
)
from synthetic import GRAPH, MS, US, session

pytestmark = pytest.mark.address

NAMES = {
    "matmul": [
        GEMM,
        "nvjet_tst_192x192_64x4_2x1_v_bz_coopB_bias_TNN",
        "ampere_bf16_s16816gemm_bf16_128x128_ldg8_relu_f2f_stages_32x5_tn",
        "void cutlass::Kernel2<cutlass_80_simt_sgemm_128x128_8x4_nn_align1>(Params)",
        "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(Params)",
        "void cublasLt::splitKreduce_kernel<32, 16, int, float>(Params)",
        "Cijk_Alik_Bljk_BBS_BH_MT128x64x64_MI16x16x1",
        "triton_tem_fused_addmm_relu_3",
        "gemm_fusion_dot_12",
        "_Z14matmul_kernel2PfS_S_",
    ],
    "convolution": [
        "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc",
        "cudnn_volta_scudnn_128x64_relu_small_nn_v1",
        "void cudnn::detail::dgrad_engine<float, 512, 6>(int)",
        "void cutlass__5x_cudnn::Kernel<cutlass_tensorop_s1688wgrad_optimized_tf32_64x64>(Params)",
    ],
    "attention": [
        "void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, 128>, true>(Params)",
        "void cutlass::device_kernel<flash::FlashAttnBwd<flash::Mainloop<2> > >(Params)",
        "fmha_cutlassF_f16_aligned_64x64_rf_sm80(Params)",
        "cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7_64x128x64",
        "void vllm::paged_attention_v1_kernel<unsigned short, 128>(float*)",
        "triton_tem_fused_flex_attention_0",
    ],
    "normalization": [
        SOFTMAX,
        LOG_SOFTMAX,
        "void at::native::(anonymous namespace)::vectorized_layer_norm_kernel<float, float>(int)",
        "void cudnn::bn_fw_tr_1C11_kernel_NCHW<float, float, 512, true, 1>(float)",
        "std::enable_if<(((8)>(0)))&&A<B>::c, void>::type vllm::fused_add_rms_norm_kernel<B>(B*)",
        "triton_per_fused_add_addmm_native_layer_norm_4",
    ],
    "reduction": [ARGMAX, "triton_red_fused_sum_2", "input_reduce_fusion_3", "cupy_sum"],
    "elementwise": [
        ADD,
        "triton_poi_fused__scaled_dot_product_flash_attention_addmm_convolution_1",
        "loop_add_fusion_7",
        "cupy_multiply__float32_float32_float32",
    ],
    "conversion": [
        CAST,
        "void cudnn::ops::nchwToNhwcKernel<float, float, float>(int)",
        "void vllm::reshape_and_cache_flash_kernel<half>(half*)",
    ],
    "optimizer": [
        FOREACH.format("LerpFunctor"),
        "void multi_tensor_apply_kernel<TensorListMetadata<4>, AdamFunctor<float> >(int)",
    ],
    "communication": ["ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"],
    "other": [
        "convert_to_gray(unsigned char*)",
        "converge(float*)",
        "flashlight(float*)",
        "normal_map(float*)",
        "adams_bashforth(double*)",
        "void advance<Gemm, ReduceOp>(cutlass::gemm::GemmCoord)",
        "split_embedding_backward_codegen_rowwise_adagrad_unweighted_kernel_cta_per_row_1",
        "<(",
    ],
}


def categories(path, column="gpu_ns"):
    rows = warpline_sql(path, "SELECT * FROM kernel_categories")
    return {row["category"]: row[column] for row in rows}


def test_a_name_gives_its_kind_or_else_other(tmp_path):
    """Each name has a bit of its own in the durations, so a sum shows which went astray."""
    for category, names in NAMES.items():
        with session(tmp_path / f"{category}.sqlite") as s:
            for i, name in enumerate(names):
                s.operation(name, i * MS, 1 << i)
    rows = warpline_sql(tmp_path, "SELECT session_id, category, gpu_ns FROM kernel_categories")
    assert sorted(tuple(row.values()) for row in rows) == sorted(
        (category, category, (1 << len(names)) - 1) for category, names in NAMES.items()
    )


def test_one_kernel_is_sorted_by_what_each_launch_serves(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        launches = [
            (GEMM, "aten::linear"),
            (GEMM, "aten::conv2d"),
            (GEMM, "ConvolutionBackward0"),
            (ADD, "aten::conv2d"),
            ("unheard_of", "aten::scaled_dot_product_attention"),
        ]
        for i, (name, operator) in enumerate(launches):
            s.operation(name, i * MS, 1 << i, stack_id=s.stack(operator=operator))
    assert categories(tmp_path) == {
        "matmul": 1,
        "convolution": 6,
        "elementwise": 8,
        "attention": 16,
    }


def test_a_product_between_winograd_transforms_is_convolution(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        s.operation("void cudnn::winograd_nonfused::winogradForwardData4x4<float>(Params)", 0, US)
        s.operation("volta_sgemm_64x64_nn", MS, US)
        s.operation("volta_sgemm_128x32_tn", 2 * MS, US)
    assert categories(tmp_path, "operations") == {"convolution": 2, "matmul": 1}


@pytest.mark.parametrize(("neighbour", "category"), [(CAST, "optimizer"), (GEMM, "elementwise")])
def test_an_optimizers_range_counts_unless_it_runs_the_model(tmp_path, neighbour, category):
    with session(tmp_path / "s.sqlite") as s:
        s.operation(neighbour, 0, US, range="Optimizer.step#Adam.step")
        s.operation(ADD, MS, MS, range="Optimizer.step#Adam.step")
    assert categories(tmp_path, "top_kernel")[category] == ADD


def test_untimed_launches_are_counted_and_copies_are_not(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        convolution = s.stack(operator="aten::conv2d")
        for i in range(4):
            s.operation(GEMM, i * MS, 100 * US, stack_id=convolution)
        s.operation(GEMM, None, None, call=(5 * MS, US), stack_id=convolution)
        s.operation(ADD, None, None, call=(6 * MS, US))
        s.copy(7 * MS, MS, 10**6)
    assert categories(tmp_path, "operations") == {"convolution": 5, "elementwise": 1}
    assert categories(tmp_path) == {"convolution": 500 * US, "elementwise": None}


@pytest.mark.parametrize(
    ("more", "ending"),
    [
        ({}, "of the time; 70% of the compute is matrix products, 25% norms and softmax"),
        ({"name": "mine"}, "of the time"),
        ({"name": "graph", "kind": GRAPH}, "of the time"),
    ],
)
def test_a_gpu_bound_verdict_names_the_work_if_most_is_known(tmp_path, more, ending):
    with session(tmp_path / "s.sqlite") as s:
        s.operation(start=0, duration=70 * MS, **{"name": GEMM} | more)
        s.operation(SOFTMAX, 70 * MS, 25 * MS)
        s.operation(ADD, 95 * MS, 5 * MS)
    verdict = " ".join(warpline("report", tmp_path).stdout.split("\n\n")[0].split())
    assert "GPU-bound" in verdict and verdict.endswith(ending)
