#include "tests/unit/unit.h"

#include "analyzer/symbols/library_code.h"

static void frameworks_and_interpreters_are_libraries(void **state) {
    (void)state;
    static const char *const LIBRARIES[] = {
        "/usr/bin/python3.12",
        "/lib64/libc-2.28.so",
        "/env/site-packages/torch/lib/libtorch_cuda.so",
        "/env/site-packages/scikit_learn.libs/libgomp-a34b3233.so.1.0.0",
        "/env/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so",
        "/home/a/.triton/cache/5/__triton_launcher.so",
        "/usr/local/cuda/lib64/libcublasLt.so.13",
    };
    static const char *const USERS[] = {
        "/home/python/solver",
        "/opt/python_free_solver",
        "/opt/libcrystal.so",
        "/opt/libcudaflow.so",
        "/opt/libaccelerate.so",
        "/env/site-packages/flash_attn_2_cuda.so",
        "/home/a/.cache/torch_extensions/op/op.so",
    };
    for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++)
        assert_true(library_code_is_file(LIBRARIES[i]));
    for (size_t i = 0; i < COUNT_OF(USERS); i++)
        assert_false(library_code_is_file(USERS[i]));
}

static bool is_library(const char *symbol, const char *file) {
    return library_code_is_function(&(struct source_frame){.symbol = symbol, .file = file});
}

static void templates_of_libraries_are_known_by_file_or_else_by_name(void **state) {
    (void)state;
    assert_true(is_library("doit", "/cuda/include/cccl/thrust/system/cuda/detail/util.h"));
    assert_true(is_library("_ZN6thrust4sortIPiEEvT_S2_", NULL));
    assert_true(is_library("_ZNSt6thread11_State_impl6_M_runEv", NULL));
    assert_true(is_library("_Z10cudaMallocIfE9cudaErrorPPT_m", NULL));
    assert_false(is_library("_ZN4cuda4stepEv", "/home/a/solver.cu"));
    assert_false(is_library("_Z6thrustf", NULL));
    assert_false(is_library("_Z9cudaSetupv", NULL));
    assert_false(is_library("_Z99999cudaX", NULL));
    assert_false(is_library(NULL, NULL));
}

static void assert_runtime_call(const char *symbol, const char *expected) {
    char *name = library_code_runtime_call(symbol);
    assert_string_equal(name ? name : "none", expected);
    free(name);
}

static void runtime_calls_get_their_public_names(void **state) {
    (void)state;
    assert_runtime_call("__cudaLaunchKernel_ptsz", "cudaLaunchKernel");
    assert_runtime_call("__cudaPushCallConfiguration", "cudaLaunchKernel");
    assert_runtime_call("cudaMemcpy_ptds", "cudaMemcpy");
    assert_runtime_call("cudaGetKernel", "cudaGetKernel");
    assert_runtime_call("__cudart123", "none");
    assert_runtime_call(NULL, "none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frameworks_and_interpreters_are_libraries),
        cmocka_unit_test(templates_of_libraries_are_known_by_file_or_else_by_name),
        cmocka_unit_test(runtime_calls_get_their_public_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
