/* The C99 API for programs that embed the runtime. Link libopdock.
 *
 * Errors. A function that fails returns a status other than OPDOCK_OK and leaves its results as
 * they were; opdock_error_text says why. No exception crosses.
 *
 * Threads. Every function may run on any thread, and on several at once, unless it says otherwise.
 *
 * Ownership. Plugin and op handles live as long as the process, even after an unload. Each tensor
 * or attribute handle that a function gives out is the caller's to release once. No function takes
 * over a handle that it is given. */
#ifndef OPDOCK_C_API_H
#define OPDOCK_C_API_H

#include <opdock/abi/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef const struct OpdockPluginObject* OpdockPluginHandle;
typedef const struct OpdockOpObject* OpdockOpHandle;
typedef struct OpdockTensorObject* OpdockTensorHandle;
typedef struct OpdockAttrsObject* OpdockAttrsHandle;

struct DLManagedTensorVersioned;

/* The release, such as "0.1.0", and the OPDOCK_ABI_VERSION of the library that is running. */
const char* opdock_version(void);
uint32_t opdock_abi_version(void);

/* Why the calling thread's last failed function failed. Never null; valid until that thread's next
 * call of a function that returns a status. */
const char* opdock_error_text(void);

/* ---- Plugins and ops ---- */

/* All or nothing. Loading a file again gives the same plugin. `plugin` may be null. */
OpdockStatus opdock_load(const char* path, OpdockPluginHandle* plugin);

/* Runs the file as it is now, and moves the names to it. Op handles keep the code they had. */
OpdockStatus opdock_reload(OpdockPluginHandle plugin, OpdockPluginHandle* reloaded);

/* Removes the plugin's names. */
OpdockStatus opdock_unload(OpdockPluginHandle plugin);

/* Adds a folder or a file at the rank of OPDOCK_PATH. */
OpdockStatus opdock_add_to_search_path(const char* path);

/* "Op" or "plugin::Op". */
OpdockStatus opdock_find_op(const char* name, OpdockOpHandle* op);

/* The plugin's schema as JSON; the plugin of an op; "plugin::Op". Null for a null handle. */
const char* opdock_plugin_schema(OpdockPluginHandle plugin);
OpdockPluginHandle opdock_op_plugin(OpdockOpHandle op);
const char* opdock_op_name(OpdockOpHandle op);

/* ---- Tensors ---- */

/* These take the device, rank, dtype and shape from `type`. The first makes an uninitialised
 * row-major tensor. The second copies row-major elements from `type->data`, in host memory. The
 * third makes a tensor without memory, for opdock_infer. */
OpdockStatus opdock_tensor_empty(const OpdockTensor* type, OpdockTensorHandle* tensor);
OpdockStatus opdock_tensor_from_host(const OpdockTensor* type, OpdockTensorHandle* tensor);
OpdockStatus opdock_tensor_placeholder(const OpdockTensor* type, OpdockTensorHandle* tensor);

/* Wraps the caller's memory without a copy. `view` is read as a DLTensor: null strides are
 * row-major, and `byte_offset` counts. `release` may be null; otherwise it runs once, on failure
 * too, on the thread that drops the last use of the memory. */
OpdockStatus opdock_tensor_borrow(const OpdockTensor* view, int read_only,
                                  void (*release)(void* context), void* context,
                                  OpdockTensorHandle* tensor);

/* Scalars, which take the dtype and the device of the tensors beside them. */
OpdockStatus opdock_scalar_int(int64_t value, OpdockTensorHandle* tensor);
OpdockStatus opdock_scalar_float(double value, OpdockTensorHandle* tensor);

/* Fills `view`, whose pointers are valid while the handle is. Mind its strides: a result keeps the
 * memory order of transposed inputs. `data` is null for a placeholder, and inside opdock_grad. */
OpdockStatus opdock_tensor_view(OpdockTensorHandle tensor, OpdockTensor* view);

/* Writes the elements in row-major order, waiting for the device. `bytes` must be their size. */
OpdockStatus opdock_tensor_copy_to_host(OpdockTensorHandle tensor, void* destination,
                                        int64_t bytes);

/* The tensor on `device`: a copy, unless it is there already. */
OpdockStatus opdock_tensor_to_device(OpdockTensorHandle tensor, OpdockDevice device,
                                     OpdockTensorHandle* moved);

/* Adds a reference and returns `tensor`; drops one. Both do nothing for null. */
OpdockTensorHandle opdock_tensor_retain(OpdockTensorHandle tensor);
void opdock_tensor_release(OpdockTensorHandle tensor);

/* Takes over `managed`, on failure too. Its producer must have ordered its work before the calling
 * thread's current stream. */
OpdockStatus opdock_tensor_from_dlpack(struct DLManagedTensorVersioned* managed,
                                       OpdockTensorHandle* tensor);

/* The caller runs the result's deleter. Work on `consumer_stream` is ordered after that on the
 * current stream. */
OpdockStatus opdock_tensor_to_dlpack(OpdockTensorHandle tensor, void* consumer_stream,
                                     struct DLManagedTensorVersioned** managed);

/* ---- Attributes ---- */

/* The attributes of one op, at first its defaults. A setter checks and copies its value, and must
 * not run beside any other use of the handle. A dtype is set by its name, as a string. */
OpdockStatus opdock_attrs_create(OpdockOpHandle op, OpdockAttrsHandle* attrs);
OpdockStatus opdock_attrs_set_bool(OpdockAttrsHandle attrs, const char* name, int value);
OpdockStatus opdock_attrs_set_int(OpdockAttrsHandle attrs, const char* name, int64_t value);
OpdockStatus opdock_attrs_set_float(OpdockAttrsHandle attrs, const char* name, double value);
OpdockStatus opdock_attrs_set_string(OpdockAttrsHandle attrs, const char* name, const char* value);
OpdockStatus opdock_attrs_set_ints(OpdockAttrsHandle attrs, const char* name, const int64_t* values,
                                   int64_t count);
OpdockStatus opdock_attrs_set_floats(OpdockAttrsHandle attrs, const char* name,
                                     const double* values, int64_t count);
void opdock_attrs_release(OpdockAttrsHandle attrs);

/* ---- Calls ---- */

/* An op with its arguments. Zero it, then set `struct_size` and what you need. */
typedef struct OpdockInvocation {
  uint64_t struct_size;
  OpdockOpHandle op;

  /* In schema order, with the tensors of a variadic input one after another. An absent optional
   * input is null, or left out at the end. */
  const OpdockTensorHandle* inputs;
  int64_t input_count;

  OpdockAttrsHandle attrs; /* null for the defaults */

  /* The length of each variadic input. With null they share equally what the others leave. */
  const int64_t* list_sizes;
} OpdockInvocation;

/* Outputs are flat like inputs, and include hidden ones. This is how many there are. */
OpdockStatus opdock_output_count(const OpdockInvocation* invocation, int64_t* count);

/* Checks the call, and gives a placeholder per output; a size that the kernel decides is -1. */
OpdockStatus opdock_infer(const OpdockInvocation* invocation, OpdockTensorHandle* outputs,
                          int64_t output_count);

/* A null entry of `outputs` is replaced by a new tensor; any other is written to, and may have any
 * strides or overlap an input. */
OpdockStatus opdock_call(const OpdockInvocation* invocation, OpdockTensorHandle* outputs,
                         int64_t output_count);

/* The gradients of one call that gave `outputs`. A null cotangent is zero. `gradients` gets an
 * entry per entry of `invocation->inputs`, null where `wanted` is 0. A null `wanted` asks for every
 * floating input that the schema calls differentiable. */
OpdockStatus opdock_vjp(const OpdockInvocation* invocation, const OpdockTensorHandle* outputs,
                        const OpdockTensorHandle* cotangents, int64_t output_count,
                        const uint8_t* wanted, OpdockTensorHandle* gradients);

/* A composition of calls. It sets each of `outputs`, which are null at first, to a handle that the
 * runtime then releases, on failure too. To fail, it returns the status of the call that failed. */
typedef OpdockStatus (*OpdockFunction)(void* context, const OpdockTensorHandle* inputs,
                                       OpdockTensorHandle* outputs);

/* Runs `function` on the calling thread, and gives a gradient per input. `sens` has an entry per
 * output; null, or a null entry, means ones. It nests, for higher orders. */
OpdockStatus opdock_grad(OpdockFunction function, void* context, const OpdockTensorHandle* inputs,
                         int64_t input_count, const OpdockTensorHandle* sens, int64_t output_count,
                         OpdockTensorHandle* gradients);

/* ---- Streams, threads and memory ---- */

/* Makes a cudaStream_t or an aclrtStream the one on which the calling thread queues its work for
 * `device`, until the same thread pops it. Pushes nest. */
OpdockStatus opdock_push_stream(OpdockDevice device, void* stream);
OpdockStatus opdock_pop_stream(void);
OpdockStatus opdock_current_stream(OpdockDevice device, void** stream);

/* Waits for the work on the current stream, and reports its faults. */
OpdockStatus opdock_synchronize(OpdockDevice device);

/* The CPU threads that one call may use. Results never depend on it. */
OpdockStatus opdock_thread_count(int32_t* count);
OpdockStatus opdock_set_thread_count(int32_t count);

/* Returns cached memory to the system. */
OpdockStatus opdock_empty_caches(void);

/* Shuts down the vendor libraries that ask for it, as Ascend's does. Call it before `main` returns,
 * after the last use of a device. */
void opdock_close_devices(void);

#ifdef __cplusplus
}
#endif

#endif
