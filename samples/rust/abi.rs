//! The part of opdock's C ABI that this plugin uses. The headers in <opdock/abi/> give the contract.
//! A struct that the runtime owns may end early here, because later fields are never read.
#![allow(dead_code)] // fields that only hold their place

use std::ffi::c_void;
use std::os::raw::c_char;

pub type Status = i32;
pub const OK: Status = 0;
pub const RUNTIME_ERROR: Status = 1;

#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device: [i32; 2],
    pub rank: i32,
    pub dtype: u32,
    pub shape: *const i64,
}

#[repr(C)]
pub struct Argument {
    pub struct_size: u64,
    pub count: i64,
    pub tensors: *const *const Tensor,
}

#[repr(C)]
pub struct Call {
    pub struct_size: u64,
    pub device: [i32; 2],
    pub stream: *mut c_void,
    pub state: *mut c_void,
    pub input_count: i64,
    pub inputs: *const *const Argument,
    pub output_count: i64,
    pub outputs: *const *const Argument,
}

pub type LoopBody = unsafe extern "C" fn(context: *mut c_void, begin: i64, end: i64) -> Status;

#[repr(C)]
pub struct Host {
    pub struct_size: u64,
    pub abi_version: u32,
    pub isa: u32,
    pub set_error: unsafe extern "C" fn(text: *const c_char),
    pub error_text: unsafe extern "C" fn() -> *const c_char,
    pub parallel_for: unsafe extern "C" fn(
        call: *const Call,
        count: i64,
        grain: i64,
        body: LoopBody,
        context: *mut c_void,
    ) -> Status,
}

#[repr(C)]
pub struct Kernel {
    pub struct_size: u64,
    pub name: *const c_char,
    pub device: *const c_char,
    pub types: *const c_char,
    pub span: *const c_void,
    pub gpu_source: *const c_void,
    pub gpu_function: *const c_char,
    pub run: unsafe extern "C" fn(call: *const Call) -> Status,
    pub create_state: *const c_void,
    pub destroy_state: *const c_void,
}

// Its pointers lead only to constants.
unsafe impl Sync for Kernel {}

#[repr(C)]
pub struct Plugin {
    pub struct_size: u64,
    pub kernel_count: i64,
    pub kernels: *const &'static Kernel,
    pub infer_count: i64,
    pub infers: *const c_void,
}

unsafe impl Sync for Plugin {}

/// The ELF note that holds a schema of `N` bytes.
#[repr(C)]
pub struct Note<const N: usize> {
    owner_size: u32,
    descriptor_size: u32,
    kind: u32,
    owner: [u8; 8],
    abi_version: u32,
    schema: [u8; N],
    terminator: u8,
}

impl<const N: usize> Note<N> {
    pub const fn new(schema: &[u8; N]) -> Self {
        Note {
            owner_size: 7,
            descriptor_size: (4 + N + 1) as u32,
            kind: 1,
            owner: *b"opdock\0\0",
            abi_version: 1,
            schema: *schema,
            terminator: 0,
        }
    }
}
