/* What the runtime offers a plugin. A plugin links nothing of opdock: it gets this table. */
#ifndef OPDOCK_ABI_HOST_H
#define OPDOCK_ABI_HOST_H

#include "call.h"

/* Instruction sets for span functions. Each x86-64 level includes those below it. */
enum {
  OPDOCK_ISA_BASELINE = 0, /* SSE2 on x86-64, NEON on AArch64 */
  OPDOCK_ISA_AVX2 = 1,     /* with FMA and F16C */
  OPDOCK_ISA_AVX512 = 2    /* F, BW, DQ and VL */
};

/* Does the items [begin, end) of a parallel loop. [any-thread] */
typedef OpdockStatus (*OpdockLoopBody)(void* context, int64_t begin, int64_t end);

/* Lives as long as the process. A function that fails has set the thread's error text, so a kernel
 * only has to return the status. */
typedef struct OpdockHost {
  uint64_t struct_size;
  uint32_t abi_version;
  uint32_t isa; /* the best instruction set that the plugin may use */

  /* Copies `text` (UTF-8) as the calling thread's error text. [any-thread] */
  void (*set_error)(const char* text);

  /* The calling thread's error text; never null. Valid until that thread's next call into this
   * table. [any-thread] */
  const char* (*error_text)(void);

  /* Runs `body` over [0, count) in chunks of `grain` items, the last one shorter, and waits for it.
   * A grain of 0 lets the runtime choose one from `count` alone, so the chunks never depend on the
   * number of threads. After a failure the remaining chunks may be skipped, and the failed chunk's
   * status and text come back. [call-thread, or inside a body] */
  OpdockStatus (*parallel_for)(const OpdockCall* call, int64_t count, int64_t grain,
                               OpdockLoopBody body, void* context);

  /* Uninitialised memory on the call's device, aligned to 64 bytes. The runtime takes it back when
   * the kernel returns, in stream order, so queued work may still use it.
   * [call-thread, or inside a body] */
  OpdockStatus (*workspace)(const OpdockCall* call, int64_t bytes, void** memory);

  /* The size bound to a shape symbol; for a `*` symbol, the product of its axes. [any-thread] */
  OpdockStatus (*symbol_size)(const OpdockCall* call, const char* symbol, int64_t* size);

  /* Gives an output with a "?" size its whole shape and its memory, and updates `*output`. A kernel
   * must do this once for each such output. [call-thread] */
  OpdockStatus (*allocate_output)(const OpdockCall* call, const OpdockTensor* output, int32_t rank,
                                  const int64_t* shape);

  /* For `infer` alone: sets an output's shape. A `view_of` output may also give `strides` and an
   * `offset` from its input's first element, both in elements; with null strides it is the input's
   * elements in row-major order. The arrays are copied. [call-thread] */
  OpdockStatus (*set_layout)(const OpdockCall* call, const OpdockTensor* output, int32_t rank,
                             const int64_t* shape, const int64_t* strides, int64_t offset);

  /* The address of a function in the vendor libraries of the call's device, such as "aclnnMul",
   * valid as long as the process. Fails when no library has it. [any-thread] */
  OpdockStatus (*vendor_symbol)(const OpdockCall* call, const char* name, void** address);
} OpdockHost;

#endif
