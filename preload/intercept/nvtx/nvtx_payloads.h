/* Answers NVTX's payload extension for NCCL's domain, and decodes NCCL's payloads by the names of
 * their fields. In any other domain its functions do what they do with no tool. Any thread. */
#pragma once

#include "preload/call/nccl/payload.h"

#include <stdbool.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

struct nvtx_module;

/* Fills the module's slots if it is the payload extension, in a version that we know. */
bool nvtx_payloads_attach(const struct nvtx_module *module);

/* For each domain that is created. */
void nvtx_payloads_note_domain(uintptr_t domain, const char *name);
bool nvtx_payloads_is_nccl(uintptr_t domain);

struct nccl_payload nvtx_payloads_of_event(const nvtxEventAttributes_t *attributes);

/* In nvtx.c: pops a range of NCCL's domain. */
int nvtx_pop_nccl(uintptr_t domain, const struct nccl_payload *payload);
