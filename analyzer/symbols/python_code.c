#include "analyzer/symbols/python_code.h"

#include "support/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Each list holds names of top-level modules, between spaces. */

/* Those that are seen under a launch or in a stall, and that users seldom name a file after. */
static const char STANDARD_MODULES[] =
    "__future__ abc argparse ast asyncio base64 bdb bisect bz2 cProfile codecs collections "
    "concurrent configparser contextlib contextvars copy copyreg csv ctypes dataclasses "
    "datetime decimal dis doctest email encodings enum fnmatch fractions functools genericpath "
    "glob gzip hashlib heapq http importlib inspect io json linecache logging lzma "
    "multiprocessing ntpath numbers operator os pathlib pdb pickle pkgutil posixpath pprint "
    "queue random re reprlib runpy selectors shutil signal socket socketserver sqlite3 "
    "sre_compile sre_parse ssl statistics string subprocess tarfile tempfile textwrap threading "
    "timeit tokenize traceback types typing unittest urllib uuid warnings weakref xml zipfile "
    "_collections_abc _py_abc _pydecimal _strptime _threading_local _weakrefset";

static const char FRAMEWORKS[] =
    "torch functorch triton jax jaxlib jax_plugins tensorflow cupy cupyx cupy_backends numba "
    "numba_cuda pycuda cuda nvidia numpy nvtx tqdm wrapt decorator typing_extensions einops "
    "opt_einsum sympy";

static const char KNOWN_PACKAGES[] =
    "PIL IPython _pytest absl accelerate aiohttp aiter albumentations anyio apex bitsandbytes "
    "click colossalai cv2 deepspeed detectron2 dgl diffusers fairscale fairseq fastai fastapi "
    "fbgemm_gpu fire flash_attn flashinfer flax fsspec h5py huggingface_hub hydra ipykernel "
    "keras kornia librosa liger_kernel lightning lightning_fabric lightning_utilities "
    "matplotlib megatron mlflow mmcv mmdet mmengine monai msgspec nemo omegaconf optax pandas "
    "peft pluggy psutil pyarrow pydantic pytest pytorch_lightning ray requests safetensors "
    "scipy sentence_transformers sentencepiece sgl_kernel sglang skimage sklearn starlette "
    "tensorboard tensordict tensorrt_llm tiktoken timm tokenizers torch_geometric torchao "
    "torchaudio torchdata torchmetrics torchrec torchtext torchvision tornado traitlets "
    "transformer_engine transformers trl typer ultralytics urllib3 uvicorn uvloop vllm wandb "
    "webdataset xformers yaml zmq";

/* Whether the path starts with one of the modules, as a folder or as a file. */
static bool starts_with_module(const char *path, const char *modules) {
    size_t length = strcspn(path, "/.");
    if (!length || (path[length] != '/' && strcmp(path + length, ".py") != 0))
        return false;
    for (const char *at = modules; *at; at += *at == ' ') {
        size_t size = strcspn(at, " ");
        if (size == length && strncmp(at, path, length) == 0)
            return true;
        at += size;
    }
    return false;
}

/* What follows the last folder of installed packages, or NULL. */
static const char *installed_part(const char *path) {
    static const char *const FOLDERS[] = {"site-packages/", "dist-packages/", ".egg/"};
    const char *part = NULL;
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++)
        for (const char *at = part ? part : path; (at = strstr(at, FOLDERS[i]));)
            part = at += strlen(FOLDERS[i]);
    return part;
}

static bool is_generated(const char *path) {
    return fnmatch("*/torchinductor_*/*", path, 0) == 0 || strstr(path, "/inductor_cache/") ||
           strstr(path, "/torch_compile_cache/") || strstr(path, "/.triton/cache/") ||
           strstr(path, "__autograph_generated_file") ||
           /* Inductor's file wherever its cache is: "ob/cob" and 49 more characters of a hash. */
           (strlen(basename(path)) == 55 && fnmatch("*/[a-z2-7][a-z2-7]/c*.py", path, 0) == 0 &&
            strspn(basename(path), "abcdefghijklmnopqrstuvwxyz234567") == 52);
}

static bool is_standard(const char *path) {
    const char *folder = strstr(path, "/lib/python");
    folder = folder ? folder : strstr(path, "/lib64/python");
    bool is_on_drive = path[0] && path[1] == ':';
    return (folder && isdigit((unsigned char)strchr(folder + 1, '/')[strlen("/python")])) ||
           (is_on_drive && strstr(path, "/Lib/"));
}

/* A framework that was built from its source, and runs from there. */
static bool is_framework_source(const char *path) {
    static const char *const FOLDERS[] = {
        "/pytorch/torch/",    "/torch/nn/",     "/torch/autograd/",    "/torch/optim/",
        "/torch/cuda/",       "/torch/_",       "/torch/fx/",          "/torch/amp/",
        "/torch/utils/data/", "/torch/utils/_", "/torch/distributed/", "/torch/functional.py",
        "/python/triton/",    "/jax/_src/"};
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++)
        if (strstr(path, FOLDERS[i]))
            return true;
    return false;
}

/* Code with no file has a name in angle brackets. */
static enum python_owner owner_of_text(const char *name) {
    if (strncmp(name, "<frozen ", 8) == 0)
        return PYTHON_STANDARD;
    bool is_typed = strncmp(name, "<stdin", 6) == 0 || strncmp(name, "<ipython-input-", 15) == 0 ||
                    strncmp(name, "<python-input-", 14) == 0 || strcmp(name, "<console>") == 0;
    return is_typed ? PYTHON_USER : PYTHON_GENERATED;
}

static enum python_owner owner_of_path(const char *path) {
    if (is_generated(path))
        return PYTHON_GENERATED;
    const char *installed = installed_part(path);
    if (installed)
        return starts_with_module(installed, FRAMEWORKS) ? PYTHON_FRAMEWORK : PYTHON_PACKAGE;
    if (is_standard(path) || starts_with_module(path, STANDARD_MODULES))
        return PYTHON_STANDARD;
    if (starts_with_module(path, FRAMEWORKS) || is_framework_source(path))
        return PYTHON_FRAMEWORK;
    return strchr(path, '/') && starts_with_module(path, KNOWN_PACKAGES) ? PYTHON_PACKAGE
                                                                         : PYTHON_USER;
}

/* A trace may come from Windows. */
static char *with_slashes(const char *file) {
    char *path = memory_copy_text(file);
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return path;
}

enum python_owner python_code_owner(const char *file) {
    if (!file || !*file)
        return PYTHON_GENERATED;
    if (*file == '<')
        return owner_of_text(file);
    char *path = with_slashes(file);
    enum python_owner owner = owner_of_path(path);
    free(path);
    return owner;
}

bool python_code_is_in(const char *file, const char *part) {
    char *copy = strchr(file, '\\') ? with_slashes(file) : NULL;
    const char *path = copy ? copy : file, *at = strstr(path, part);
    while (at && at != path && at[-1] != '/')
        at = strstr(at + 1, part);
    bool found = at;
    free(copy);
    return found;
}
