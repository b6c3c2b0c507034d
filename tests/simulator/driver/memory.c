#include "tests/simulator/driver/memory.h"

#include "support/array.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/log.h"
#include "tests/simulator/driver/pool.h"

#include <string.h>
#include <sys/mman.h>

/* Linux maps nothing here. */
#define DEVICE_BASE UINT64_C(0x200000000000)
#define ALIGNMENT 512

struct array {
    struct handle handle;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUdevice device;
};

/* What `cuMemCreate` gives. */
struct block {
    struct handle handle;
    size_t size;
    CUdevice device;
    int holds;           /* Its handles and its mapping. */
    CUdeviceptr address; /* Where it is mapped, or 0. */
};

static ARRAY(struct allocation) allocations; /* By address. */
static struct handle_table arrays = HANDLE_TABLE(array), blocks = HANDLE_TABLE(block);

static size_t count_at_or_below(CUdeviceptr address) {
    size_t low = 0, high = allocations.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (allocations.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct allocation *memory_find(CUdeviceptr address) {
    size_t count = count_at_or_below(address);
    const struct allocation *last = count ? &allocations.items[count - 1] : NULL;
    return last && address - last->address < last->size ? last : NULL;
}

static CUdeviceptr first_free_address(size_t size) {
    CUdeviceptr address = DEVICE_BASE;
    ARRAY_EACH (other, allocations)
        if (other->kind == DEVICE && other->address < address + size)
            address = roundup(other->address + other->size, ALIGNMENT);
    return address;
}

static void log_memory(const struct call *call, const char *kind, const char *memory,
                       CUdevice device, CUdeviceptr address, size_t size) {
    log_call(call, kind, "\"memory\":\"%s\",\"device\":%d,\"address\":%llu,\"bytes\":%zu", memory,
             device, address, size);
}

static void log_allocation(const struct call *call, const char *kind,
                           const struct allocation *allocation) {
    static const char *const names[] = {
        [PINNED] = "pinned", [MANAGED] = "managed", [DEVICE] = "device"};
    log_memory(call, kind, allocation->pool ? "pool" : names[allocation->kind], allocation->device,
               allocation->address, allocation->size);
}

CUresult memory_add(const struct call *call, struct allocation allocation, CUdeviceptr *out) {
    if (!allocation.address)
        allocation.address = first_free_address(allocation.size);
    TRY(GIVE(out, allocation.address));
    size_t index = count_at_or_below(allocation.address);
    ARRAY_PUSH(allocations, allocation);
    struct allocation *slot = &allocations.items[index];
    memmove(slot + 1, slot, (allocations.count - 1 - index) * sizeof *slot);
    *slot = allocation;
    log_allocation(call, "allocation", slot);
    return CUDA_SUCCESS;
}

static void release(struct allocation *allocation) {
    if (allocation->pool)
        pool_give_back(allocation->pool, allocation->size);
    else if (allocation->kind == DEVICE)
        devices[allocation->device].used_bytes -= allocation->size;
    else if (!allocation->is_borrowed)
        munmap((void *)allocation->address, allocation->size);
    size_t after = --allocations.count - (size_t)(allocation - allocations.items);
    memmove(allocation, allocation + 1, after * sizeof *allocation);
}

void memory_remove(const struct call *call, const struct allocation *allocation) {
    log_allocation(call, "free", allocation);
    release((struct allocation *)allocation);
}

void memory_drop_context(const struct context *context) {
    for (size_t i = allocations.count; i-- > 0;)
        if (allocations.items[i].context == context)
            release(&allocations.items[i]);
}

static void charge_allocation(struct call *call) {
    if (config.allocation_ns)
        call_pause(call, call->now_ns + config.allocation_ns);
}

CUresult memory_take(struct call *call, CUdevice device, size_t size) {
    charge_allocation(call);
    if (size > DEVICE_MEMORY_BYTES - devices[device].used_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    devices[device].used_bytes += size;
    return CUDA_SUCCESS;
}

static struct allocation in_context(const struct call *call, enum memory_kind kind, size_t size) {
    return (struct allocation){.size = size,
                               .kind = kind,
                               .device = call->context->device,
                               .context = context_owner(call->context)};
}

static CUresult allocate(struct call *call, void *out, size_t size, enum memory_kind kind) {
    if (!out || !size)
        return CUDA_ERROR_INVALID_VALUE;
    struct allocation allocation = in_context(call, kind, size);
    TRY(memory_take(call, allocation.device, kind == DEVICE ? size : 0));
    if (kind != DEVICE) {
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (bytes == MAP_FAILED)
            return CUDA_ERROR_OUT_OF_MEMORY;
        allocation.address = (CUdeviceptr)bytes;
    }
    return memory_add(call, allocation, out);
}

static CUresult remove_at(struct call *call, CUdeviceptr address, bool is_pinned,
                          bool is_borrowed) {
    const struct allocation *allocation = memory_find(address);
    if (!allocation || allocation->address != address ||
        (allocation->kind == PINNED) != is_pinned || allocation->is_borrowed != is_borrowed)
        return CUDA_ERROR_INVALID_VALUE;
    memory_remove(call, allocation);
    return CUDA_SUCCESS;
}

/* Freeing waits for the device. */
static CUresult deallocate(struct call *call, CUdeviceptr address, bool is_pinned) {
    if (!address)
        return CUDA_SUCCESS;
    TRY(context_wait(call, call->context, call->context->end_ns));
    charge_allocation(call);
    return remove_at(call, address, is_pinned, false);
}

static CUresult register_host(const struct call *call, void *bytes, size_t size) {
    if (!bytes || !size)
        return CUDA_ERROR_INVALID_VALUE;
    if (memory_find((CUdeviceptr)bytes))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    struct allocation allocation = in_context(call, PINNED, size);
    allocation.address = (CUdeviceptr)bytes;
    allocation.is_borrowed = true;
    return memory_add(call, allocation, &allocation.address);
}

static CUresult create_block(struct call *call, CUmemGenericAllocationHandle *out, size_t size,
                             const CUmemAllocationProp *properties) {
    if (!out || !size || !properties)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_check(properties->location.id));
    TRY(memory_take(call, properties->location.id, size));
    struct block *block = handle_create(&blocks);
    *block = (struct block){block->handle, size, properties->location.id, 1, 0};
    log_memory(call, "allocation", "physical", block->device, (uintptr_t)block, size);
    return GIVE(out, (uintptr_t)block);
}

static CUresult release_block(const struct call *call, CUmemGenericAllocationHandle handle) {
    FIND(block, block, &blocks, (void *)handle);
    if (--block->holds)
        return CUDA_SUCCESS;
    devices[block->device].used_bytes -= block->size;
    log_memory(call, "free", "physical", block->device, handle, block->size);
    handle_destroy(&blocks, &block->handle);
    return CUDA_SUCCESS;
}

static CUresult reserve_addresses(CUdeviceptr *out, size_t size) {
    static CUdeviceptr end = 2 * DEVICE_BASE;
    end += size;
    return GIVE(out, end - size);
}

static CUresult map_block(const struct call *call, CUdeviceptr address, size_t size,
                          CUmemGenericAllocationHandle handle) {
    FIND(block, block, &blocks, (void *)handle);
    if (!address || block->address || size != block->size)
        return CUDA_ERROR_INVALID_VALUE;
    block->address = address;
    block->holds++;
    return CUDA_SUCCESS;
}

static CUresult unmap_blocks(const struct call *call, CUdeviceptr address, size_t size) {
    EACH_HANDLE (block, block, &blocks)
        if (block->address && block->address - address < size) {
            block->address = 0;
            release_block(call, (uintptr_t)block);
        }
    return CUDA_SUCCESS;
}

static CUresult retain_block(CUmemGenericAllocationHandle *out, CUdeviceptr address) {
    EACH_HANDLE (block, block, &blocks)
        if (out && block->address && address - block->address < block->size) {
            block->holds++;
            return GIVE(out, (uintptr_t)block);
        }
    return CUDA_ERROR_INVALID_VALUE;
}

/* An address that the driver does not know has zeros for attributes. */
static CUresult get_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr address) {
    const struct allocation *found =
        memory_find(address) ?: &(struct allocation){.device = CU_DEVICE_INVALID};
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return GIVE((unsigned *)out, found->kind == PAGEABLE ? 0
                                     : found->kind == PINNED ? CU_MEMORYTYPE_HOST
                                                             : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return GIVE((unsigned *)out, found->kind == MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return GIVE((int *)out, found->device);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return GIVE((const void **)out, found->context);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return GIVE((void **)out, found->pool);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

static CUresult get_attributes(unsigned count, const CUpointer_attribute *attributes, void **out,
                               CUdeviceptr address) {
    if (!attributes || !out)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(out[i], attributes[i], address));
    return CUDA_SUCCESS;
}

static CUresult create_array(const struct call *call, CUarray *out, CUDA_ARRAY3D_DESCRIPTOR shape) {
    TRY(GIVE(out, handle_create(&arrays)));
    struct array *array = (struct array *)*out;
    *array = (struct array){array->handle, shape, call->context->device};
    return CUDA_SUCCESS;
}

static CUresult destroy_array(const struct call *call, CUarray handle) {
    FIND(array, array, &arrays, handle);
    handle_destroy(&arrays, &array->handle);
    return CUDA_SUCCESS;
}

static CUresult get_array_shape(const struct call *call, CUDA_ARRAY3D_DESCRIPTOR *out,
                                CUarray handle) {
    FIND(array, array, &arrays, handle);
    return GIVE(out, array->shape);
}

CUresult memory_find_array(const struct call *call, CUarray handle, size_t *element_bytes,
                           CUdevice *device) {
    static const unsigned char channel_bytes[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_SIGNED_INT8] = 1,
        [CU_AD_FORMAT_UNSIGNED_INT16] = 2, [CU_AD_FORMAT_SIGNED_INT16] = 2,
        [CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT32] = 4,
        [CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4};
    FIND(array, array, &arrays, handle);
    if (array->shape.Format >= COUNT_OF(channel_bytes))
        return CUDA_ERROR_NOT_SUPPORTED;
    *element_bytes = (size_t)channel_bytes[array->shape.Format] * array->shape.NumChannels;
    return GIVE(device, array->device);
}

#define ALLOCATES (NEEDS_CONTEXT | UNSAFE)

ENTRY(cuMemAlloc_v2, 3020, ALLOCATES, (CUdeviceptr * out, size_t size),
      allocate(call, out, size, DEVICE))
ENTRY(cuMemAllocPitch_v2, 3020, ALLOCATES,
      (CUdeviceptr * out, size_t *pitch, size_t width, size_t height,
       UNUSED unsigned element_bytes),
      GIVE(pitch, roundup(width, ALIGNMENT)) ?: allocate(call, out, *pitch *height, DEVICE))
ENTRY(cuMemAllocManaged, 6000, ALLOCATES, (CUdeviceptr * out, size_t size, UNUSED unsigned flags),
      allocate(call, out, size, MANAGED))
ENTRY(cuMemAllocHost_v2, 3020, ALLOCATES, (void **out, size_t size),
      allocate(call, out, size, PINNED))
ENTRY(cuMemHostAlloc, 3000, ALLOCATES, (void **out, size_t size, UNUSED unsigned flags),
      allocate(call, out, size, PINNED))
ENTRY(cuMemFree_v2, 3020, ALLOCATES, (CUdeviceptr address), deallocate(call, address, false))
ENTRY(cuMemFreeHost, 2000, ALLOCATES, (void *bytes), deallocate(call, (CUdeviceptr)bytes, true))
ENTRY(cuMemHostRegister, 4000, ALLOCATES, (void *bytes, size_t size, UNUSED unsigned flags),
      register_host(call, bytes, size))
ENTRY(cuMemHostRegister_v2, 6050, ALLOCATES, (void *bytes, size_t size, UNUSED unsigned flags),
      register_host(call, bytes, size))
ENTRY(cuMemHostUnregister, 4000, ALLOCATES, (void *bytes),
      remove_at(call, (CUdeviceptr)bytes, true, true))
ENTRY(cuMemGetInfo_v2, 3020, NEEDS_CONTEXT, (size_t * available, size_t *total),
      GIVE(total, DEVICE_MEMORY_BYTES)
          ?: GIVE(available, *total - devices[call->context->device].used_bytes))
ENTRY(cuMemCreate, 10020, 0,
      (CUmemGenericAllocationHandle * out, size_t size, const CUmemAllocationProp *properties,
       UNUSED unsigned long long flags),
      create_block(call, out, size, properties))
ENTRY(cuMemRelease, 10020, 0, (CUmemGenericAllocationHandle block), release_block(call, block))
ENTRY(cuMemAddressReserve, 10020, 0,
      (CUdeviceptr * out, size_t size, UNUSED size_t alignment, UNUSED CUdeviceptr hint,
       UNUSED unsigned long long flags),
      reserve_addresses(out, size))
ENTRY(cuMemMap, 10020, 0,
      (CUdeviceptr address, size_t size, UNUSED size_t offset, CUmemGenericAllocationHandle block,
       UNUSED unsigned long long flags),
      map_block(call, address, size, block))
ENTRY(cuMemUnmap, 10020, 0, (CUdeviceptr address, size_t size), unmap_blocks(call, address, size))
ENTRY(cuMemRetainAllocationHandle, 11000, 0, (CUmemGenericAllocationHandle * out, void *address),
      retain_block(out, (CUdeviceptr)address))
ENTRY(cuPointerGetAttribute, 4000, 0,
      (void *out, CUpointer_attribute attribute, CUdeviceptr address),
      memory_find(address) ? get_attribute(out, attribute, address) : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuPointerGetAttributes, 7000, 0,
      (unsigned count, CUpointer_attribute *attributes, void **out, CUdeviceptr address),
      get_attributes(count, attributes, out, address))
ENTRY(cuArrayCreate_v2, 3020, ALLOCATES, (CUarray * out, const CUDA_ARRAY_DESCRIPTOR *shape),
      shape ? create_array(call, out,
                           (CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format,
                                                     shape->NumChannels, 0})
            : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuArray3DCreate_v2, 3020, ALLOCATES, (CUarray * out, const CUDA_ARRAY3D_DESCRIPTOR *shape),
      shape ? create_array(call, out, *shape) : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuArray3DGetDescriptor_v2, 3020, 0, (CUDA_ARRAY3D_DESCRIPTOR * out, CUarray array),
      get_array_shape(call, out, array))
ENTRY(cuArrayDestroy, 2000, ALLOCATES, (CUarray array), destroy_array(call, array))
