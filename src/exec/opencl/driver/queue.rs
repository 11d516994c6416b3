//! Buffers and kernels, and the queue that works on them in order.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::{CL_SUCCESS, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::event::Event;
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::{Device, failed};
use crate::error::{Error, Result};
use crate::exec::opencl::launch::{Argument, Launch, Work};
use crate::exec::session::lock;

/// The work-group size of kernels that take any.
const GROUP_SIZE: usize = 256;

/// The memory that a queue has taken from its device.
#[derive(Default)]
struct Pool {
    /// By size. The queue works in order, so a buffer can be given to the next kernel as soon as
    /// the last one that reads it has been enqueued.
    idle: HashMap<usize, Vec<memory::Buffer<u8>>>,
    idle_bytes: u64,
    used_bytes: u64,
}

/// Bytes on the device, which go back to their pool when dropped.
pub(crate) struct Buffer {
    /// Always there until then.
    memory: Option<memory::Buffer<u8>>,
    len: usize,
    pool: Weak<Mutex<Pool>>,
}

impl Buffer {
    fn memory(&self) -> &memory::Buffer<u8> {
        self.memory.as_ref().expect("the buffer has not been dropped")
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            let mut pool = lock(&pool);
            pool.idle.entry(self.len).or_default().extend(self.memory.take());
            pool.idle_bytes += self.len as u64;
            pool.used_bytes -= self.len as u64;
        }
    }
}

/// A [`Launch`] that is built, and lacks only its buffers.
pub(crate) struct Kernel {
    /// Locked from when it is given its buffers until it is enqueued, since queues share it.
    kernel: Mutex<opencl3::kernel::Kernel>,
    /// The arguments that each launch must give a buffer for, with their positions.
    pub buffers: Vec<(u32, Argument)>,
    /// The buffers of the other arguments, which are kept alive here.
    bound: Vec<Arc<Buffer>>,
    items: usize,
    group_size: usize,
}

impl Kernel {
    /// Binds for good each argument that `buffer_of` has a buffer for, so that no launch sets it.
    pub fn bind(
        mut self,
        mut buffer_of: impl FnMut(&Argument) -> Result<Option<Arc<Buffer>>>,
    ) -> Result<Self> {
        for (position, argument) in std::mem::take(&mut self.buffers) {
            match buffer_of(&argument)? {
                Some(buffer) => {
                    set_buffer(&lock(&self.kernel), position, &buffer)?;
                    self.bound.push(buffer);
                }
                None => self.buffers.push((position, argument)),
            }
        }
        Ok(self)
    }
}

fn set_buffer(
    kernel: &MutexGuard<opencl3::kernel::Kernel>,
    position: u32,
    buffer: &Buffer,
) -> Result<()> {
    // SAFETY: the argument is a live buffer, and the lock keeps other threads from the kernel.
    unsafe { kernel.set_arg(position, &buffer.memory().get()) }
        .map_err(failed("giving a kernel its buffers"))
}

/// What a kernel turns out to need, once it is built.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    /// This can be below the device's limit, if the compiler runs out of registers.
    pub largest_group: usize,
    /// With what the driver adds to the kernel's own.
    pub fits_local_memory: bool,
}

pub(crate) struct Queue {
    device: Arc<Device>,
    queue: CommandQueue,
    pool: Arc<Mutex<Pool>>,
    /// While the queue is timed: the first and the last work that has been enqueued since
    /// [`take_time`](Self::take_time).
    events: Option<RefCell<Vec<Event>>>,
}

fn command_queue(device: &Device, is_timed: bool) -> Result<CommandQueue> {
    let properties = if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    CommandQueue::create_default(&device.context, properties).map_err(failed("making a queue"))
}

/// Checks that a launch has a buffer for each pointer of its kernel, and words for each other
/// parameter. A driver would take two words for the handle of a buffer, and follow it.
fn check_arguments(kernel: &opencl3::kernel::Kernel, launch: &Launch) -> Result<()> {
    let misfit =
        |why: String| Err(Error::Executor(format!("the OpenCL kernel '{}' {why}", launch.name)));
    let count = kernel.num_args().map_err(failed("querying a kernel"))?;
    if count as usize != launch.arguments.len() {
        return misfit(format!(
            "has {count} parameters, but is given {} arguments",
            launch.arguments.len()
        ));
    }
    for (position, argument) in (0..).zip(&launch.arguments) {
        // A program from the cache need not describe its parameters, but only a pointer can be null.
        // SAFETY: OpenCL defines this call for every kind of parameter, and nothing is read.
        let set_to_null = unsafe {
            opencl3::kernel::set_kernel_arg(
                kernel.get(),
                position,
                size_of::<cl_mem>(),
                ptr::null(),
            )
        };
        match (set_to_null.is_ok(), matches!(argument, Argument::Words(_))) {
            (true, true) => {
                return misfit(format!(
                    "is given words for parameter {position}, which is a pointer"
                ));
            }
            (false, false) => {
                return misfit(format!(
                    "is given a buffer for parameter {position}, which is no pointer"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

impl Queue {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let queue = command_queue(device, false)?;
        Ok(Self { device: Arc::clone(device), queue, pool: Arc::default(), events: None })
    }

    /// Sets whether the device notes when it does each piece of work, which slows every launch.
    pub fn set_timed(&mut self, is_timed: bool) -> Result<()> {
        if is_timed != self.events.is_some() {
            self.finish()?;
            self.queue = command_queue(&self.device, is_timed)?;
            self.events = is_timed.then(RefCell::default);
        }
        Ok(())
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A buffer with any contents.
    pub fn allocate(&self, len: usize) -> Result<Buffer> {
        let mut pool = lock(&self.pool);
        let memory = match pool.idle.get_mut(&len).and_then(Vec::pop) {
            Some(memory) => {
                pool.idle_bytes -= len as u64;
                memory
            }
            None => self.take_memory(&mut pool, len)?,
        };
        pool.used_bytes += len as u64;
        Ok(Buffer { memory: Some(memory), len, pool: Arc::downgrade(&self.pool) })
    }

    fn take_memory(&self, pool: &mut Pool, len: usize) -> Result<memory::Buffer<u8>> {
        let (needed, most) = (pool.used_bytes + len as u64, self.device.info.memory);
        // Drivers may promise more than they have, and fail only when it is touched.
        if needed > most {
            let (needed, most) = (needed.div_ceil(1 << 20), most >> 20);
            return Err(Error::Executor(format!(
                "the OpenCL device is out of memory: it has {most} MiB, but {needed} MiB are needed"
            )));
        }
        let largest = self.device.abilities.max_allocation;
        if len as u64 > largest {
            let (len, largest) = (len.div_ceil(1 << 20), largest >> 20);
            return Err(Error::Executor(format!(
                "a tensor needs {len} MiB, but the OpenCL device's largest allocation is {largest} MiB"
            )));
        }
        if needed + pool.idle_bytes > most / 2 {
            self.finish()?;
            pool.idle.clear();
            pool.idle_bytes = 0;
        }
        // SAFETY: no host memory is given.
        let memory = unsafe {
            let context = &self.device.context;
            memory::Buffer::create(context, CL_MEM_READ_WRITE, len.max(1), ptr::null_mut())
        };
        memory.map_err(failed(&format!("allocating {len} bytes")))
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let mut buffer = self.allocate(bytes.len())?;
        if let Some(memory) = buffer.memory.as_mut().filter(|_| !bytes.is_empty()) {
            // SAFETY: the call returns only when it is done with `bytes`.
            unsafe { self.queue.enqueue_write_buffer(memory, CL_BLOCKING, 0, bytes, &[]) }
                .map_err(failed("writing to the device"))?;
        }
        Ok(buffer)
    }

    /// Waits for all that has been enqueued, and fills `bytes` from the start of `buffer`.
    pub fn download(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            // SAFETY: the call returns only when it is done with `bytes`.
            unsafe { self.queue.enqueue_read_buffer(buffer.memory(), CL_BLOCKING, 0, bytes, &[]) }
                .map_err(failed("reading from the device"))?;
        }
        Ok(())
    }

    /// Waits for all that has been enqueued.
    pub fn finish(&self) -> Result<()> {
        self.queue.finish().map_err(failed("running kernels"))
    }

    /// Another buffer with the contents that `buffer` has after all that has been enqueued.
    pub fn duplicate(&self, buffer: &Buffer) -> Result<Buffer> {
        let mut copy = self.allocate(buffer.len)?;
        if let Some(target) = copy.memory.as_mut().filter(|_| buffer.len > 0) {
            // SAFETY: both buffers are on the device, and have this length.
            let event = unsafe {
                self.queue.enqueue_copy_buffer(buffer.memory(), target, 0, 0, buffer.len, &[])
            };
            self.record(event.map_err(failed("copying on the device"))?);
        }
        Ok(copy)
    }

    fn record(&self, event: Event) {
        if let Some(mut events) = self.events.as_ref().map(RefCell::borrow_mut) {
            events.truncate(1);
            events.push(event);
        }
    }

    /// Waits for the work that has been enqueued since the last call, and gives the time from its
    /// start to its end on the device's clock.
    pub fn take_time(&self) -> Result<Duration> {
        self.finish()?;
        let events = self.events.as_ref().map(RefCell::take).unwrap_or_default();
        let Some((first, last)) = events.first().zip(events.last()) else {
            return Ok(Duration::ZERO);
        };
        let span =
            || Ok(last.profiling_command_end()?.saturating_sub(first.profiling_command_start()?));
        span().map(Duration::from_nanos).map_err(failed("reading the device's clock"))
    }

    fn build(&self, launch: &Launch) -> Result<(opencl3::kernel::Kernel, Footprint)> {
        let program = self.device.program(&launch.source())?;
        let kernel = opencl3::kernel::Kernel::create(&program, launch.name)
            .map_err(failed("making a kernel"))?;
        let (device, limits) = (self.device.context.default_device(), &self.device.abilities);
        let largest_group =
            kernel.get_work_group_size(device).map_err(failed("querying a kernel"))?;
        let local_bytes = kernel.get_local_mem_size(device).map_err(failed("querying a kernel"))?;
        let footprint = Footprint {
            largest_group: largest_group.min(limits.max_group_size),
            fits_local_memory: local_bytes <= limits.local_memory as u64,
        };
        Ok((kernel, footprint))
    }

    pub fn footprint(&self, launch: &Launch) -> Result<Footprint> {
        Ok(self.build(launch)?.1)
    }

    /// Builds a kernel, and gives it the arguments that never change.
    pub fn configure(&self, launch: Launch) -> Result<Kernel> {
        let (kernel, footprint) = self.build(&launch)?;
        if launch.is_custom {
            check_arguments(&kernel, &launch)?;
        }
        let (items, group_size) = match launch.work {
            Work::Groups { count, size, .. } => (count * size, size),
            Work::Items(items) => {
                let size = GROUP_SIZE.min(footprint.largest_group);
                (items.next_multiple_of(size), size)
            }
        };
        let mut buffers = Vec::new();
        for (position, argument) in (0..).zip(launch.arguments) {
            let Argument::Words(words) = argument else {
                buffers.push((position, argument));
                continue;
            };
            let (size, start) = (size_of_val(&words[..]), words.as_ptr().cast());
            // SAFETY: the driver copies the `size` bytes at `start`, which `words` owns.
            unsafe { opencl3::kernel::set_kernel_arg(kernel.get(), position, size, start) }
                .map_err(|code| failed("configuring a kernel")(code.into()))?;
        }
        Ok(Kernel { kernel: Mutex::new(kernel), buffers, bound: Vec::new(), items, group_size })
    }

    /// Enqueues a kernel, with a buffer for each of [`Kernel::buffers`].
    pub fn launch(&self, kernel: &Kernel, buffers: &[Arc<Buffer>]) -> Result<()> {
        assert_eq!(buffers.len(), kernel.buffers.len());
        let locked = lock(&kernel.kernel);
        for ((position, _), buffer) in kernel.buffers.iter().zip(buffers) {
            set_buffer(&locked, *position, buffer)?;
        }
        // opencl3 asks for an event with every launch, which can cost more than a small kernel.
        let (mut event, is_timed) = (ptr::null_mut(), self.events.is_some());
        let library = cl3::load_library().as_ref().expect("the queue was made with it");
        // SAFETY: every argument is set. The kernels stay within tensors of the validated shapes
        // that they were configured for, and test every index that they find in the data.
        let code = library.clEnqueueNDRangeKernel(
            self.queue.get(),
            locked.get(),
            1,
            ptr::null(),
            &raw const kernel.items,
            &raw const kernel.group_size,
            0,
            ptr::null(),
            if is_timed { &raw mut event } else { ptr::null_mut() },
        );
        match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS if is_timed => self.record(Event::new(event)),
            CL_SUCCESS => {}
            code => return Err(failed("starting a kernel")(ClError(code))),
        }
        Ok(())
    }
}

impl Drop for Queue {
    /// A driver's threads must not be left working when the process ends.
    fn drop(&mut self) {
        self.finish().ok();
    }
}
