//! An opdock plugin in Rust, with no crates.
mod abi;

use abi::{Call, Host, Kernel, Note, Plugin, Status, Tensor};
use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, panic, ptr, slice};

fn median(row: &mut [f32]) -> f32 {
    if row.iter().any(|value| value.is_nan()) {
        return f32::NAN;
    }
    let middle = (row.len() - 1) / 2;
    *row.select_nth_unstable_by(middle, f32::total_cmp).1
}

static HOST: AtomicPtr<Host> = AtomicPtr::new(ptr::null_mut());

unsafe fn host() -> &'static Host {
    &*HOST.load(Ordering::Acquire)
}

unsafe fn input_and_output(call: &Call) -> (&Tensor, &Tensor) {
    (&**(**call.inputs).tensors, &**(**call.outputs).tensors)
}

unsafe extern "C" fn run_rows(call: *mut c_void, begin: i64, end: i64) -> Status {
    let (x, y) = input_and_output(&*call.cast());
    let width = *x.shape.add(x.rank as usize - 1) as usize;
    // A panic must not unwind into the runtime.
    let outcome = panic::catch_unwind(|| {
        let mut scratch = vec![0.0; width];
        for row in begin as usize..end as usize {
            let start = x.data.cast::<f32>().add(row * width);
            scratch.copy_from_slice(slice::from_raw_parts(start, width));
            y.data.cast::<f32>().add(row).write(median(&mut scratch));
        }
    });
    if outcome.is_ok() {
        return abi::OK;
    }
    (host().set_error)(b"the kernel panicked\0".as_ptr().cast());
    abi::RUNTIME_ERROR
}

unsafe extern "C" fn run(call: *const Call) -> Status {
    let (_, y) = input_and_output(&*call);
    let rows = (0..y.rank as usize).map(|axis| *y.shape.add(axis));
    (host().parallel_for)(call, rows.product(), 0, run_rows, call as *mut c_void)
}

const SCHEMA_SIZE: usize = include_bytes!("median.json").len();

#[used]
#[link_section = ".note.opdock"]
static NOTE: Note<SCHEMA_SIZE> = Note::new(include_bytes!("median.json"));

static KERNELS: [&Kernel; 1] = [&Kernel {
    struct_size: mem::size_of::<Kernel>() as u64,
    name: b"Median\0".as_ptr().cast(),
    device: b"cpu\0".as_ptr().cast(),
    types: b"\0".as_ptr().cast(),
    span: ptr::null(),
    gpu_source: ptr::null(),
    gpu_function: ptr::null(),
    run,
    create_state: ptr::null(),
    destroy_state: ptr::null(),
}];

static PLUGIN: Plugin = Plugin {
    struct_size: mem::size_of::<Plugin>() as u64,
    kernel_count: KERNELS.len() as i64,
    kernels: KERNELS.as_ptr(),
    infer_count: 0,
    infers: ptr::null(),
};

#[no_mangle]
pub extern "C" fn opdock_plugin_entry(host: *const Host) -> *const Plugin {
    HOST.store(host as *mut Host, Ordering::Release);
    &PLUGIN
}
