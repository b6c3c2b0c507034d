"""Names in the forms that PyTorch's and cuBLAS's kernels have, for synthetic sessions."""

LOOP = "void at::native::vectorized_elementwise_kernel<4, at::native::{}, Array<char*, 2> >(int)"
REDUCE = "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::{}> >(int)"
FOREACH = (
    "void at::native::(anonymous namespace)::multi_tensor_apply_kernel<"
    "at::native::(anonymous namespace)::TensorListMetadata<2>, at::native::{}<float> >(int)"
)
WARP_SOFTMAX = (
    "void (anonymous namespace)::softmax_warp_{}<float, float, float, 10, {}, false>(int)"
)

GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64"
ADD = LOOP.format("CUDAFunctor_add<float>")
MUL = LOOP.format("BinaryFunctor<float, at::native::binary_internal::MulFunctor<float> >")
TANH = LOOP.format("tanh_kernel_cuda(at::TensorIteratorBase&)::{lambda(float)#1}")
CAST = LOOP.format("bfloat16_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda(float)#1}")
SUM = REDUCE.format("sum_functor<float>")
ARGMAX = REDUCE.format("ArgMaxOps<float>")
TOP_K = "void at::native::sbtopk::gatherTopK<float, unsigned int, 2, false>(int)"
SOFTMAX = WARP_SOFTMAX.format("forward", "false")
SOFTMAX_BACKWARD = WARP_SOFTMAX.format("backward", "false")
LOG_SOFTMAX = WARP_SOFTMAX.format("forward", "true")
