//! FFT2D and RFFT2D, as the plain sums that define them.
//!
//! A fast transform would add in another order. Here each lane is one column of the output, and a
//! task looks up its columns' coefficients once, for many rows.

use std::sync::Arc;

use bytemuck::cast_slice_mut;

use super::context::{Kernel, KernelContext, Resources};
use super::lanes::{self, Rows};
use super::memory::Disjoint;
use super::simd::{Isa, MAX_LANES, Simd, with_simd};
use crate::exec::interrupt::Interrupt;
use crate::graph::GraphNode;
use crate::ops::Mode;
use crate::ops::tensor::fft::coefficients;
use crate::tensor::{DType, Tensor, element_count};

/// The largest images that get a kernel. The angles grow with a side, and the factors with the area.
const MOST_SIDE: usize = 1 << 16;
const MOST_AREA: usize = 1 << 20;
/// The most rows of the output in a task, counted through all the batches.
const TASK_ROWS: usize = 128;
/// About how many products are summed between two polls for an interrupt.
const STEPS_PER_POLL: usize = 1 << 16;

/// The bits of the cosines and the sines that one input is multiplied by for a task's columns, and
/// then all ones where RFFT2D adds the sine's product and zero where it does not.
type Factors = [[u32; MAX_LANES]; 3];

struct Fft {
    resources: Arc<Resources>,
    height: usize,
    width: usize,
    /// The cosine and the sine of each angle, in steps of a turn divided by the longer side.
    angles: Vec<[u32; 2]>,
    shape: Vec<usize>,
}

pub(super) fn kernel(context: &KernelContext, node: &GraphNode) -> Option<Box<dyn Kernel>> {
    let &[_, height, width] = context.shape(node.inputs[0]) else { return None };
    let shape = context.shape(node.outputs[0]).to_vec();
    let is_too_large = height.max(width) > MOST_SIDE || height * width > MOST_AREA;
    if context.mode() != Mode::Native || shape.contains(&0) || is_too_large {
        return None;
    }
    let inverse = node.attributes.inverse && node.inputs.len() == 2;
    let angles = coefficients(height.max(width), inverse, Mode::Native);
    let angles = angles.iter().map(|pair| pair.map(|x| (x as f32).to_bits())).collect();
    Some(Box::new(Fft { resources: Arc::clone(context.resources), height, width, angles, shape }))
}

impl Kernel for Fft {
    fn run(&self, inputs: &[&Tensor], interrupt: &Interrupt) -> Option<Vec<Tensor>> {
        let Resources { isa, ref threads, ref memory, .. } = *self.resources;
        let real: &[u32] = inputs[0].as_slice()?;
        let imag: Option<&[u32]> = inputs.get(1).and_then(|input| input.as_slice());
        let (rows, columns, area) = (self.shape[0] * self.height, self.shape[2], self.area());
        let mut blocks = [(); 2].map(|()| memory.block(element_count(&self.shape) * 4));
        let outputs = blocks.each_mut().map(|block| Disjoint::new(block));
        let across = columns.div_ceil(MAX_LANES);
        let work = (rows * across).saturating_mul(8 * area);
        threads.for_each_until(interrupt, self.tasks(), work, &|task| {
            let (first, column) = (task / across * TASK_ROWS, task % across * MAX_LANES);
            let mut space = memory.block(area * size_of::<Factors>());
            let factors = cast_slice_mut(&mut space);
            self.look_up(column, factors);
            let factors = &*factors;
            for row in first..rows.min(first + TASK_ROWS) {
                if (row + 1) % STEPS_PER_POLL.div_ceil(area) == 0 && interrupt.poll() {
                    return;
                }
                let (image, oy) = (row / self.height * area, row % self.height);
                let (real, imag) = (&real[image..], imag.map(|imag| &imag[image..]));
                let sums = with_simd!(isa, simd => self.sums(simd, factors, real, imag, oy));
                let len = MAX_LANES.min(columns - column);
                let place = Rows { starts: &[row * columns + column], len, pitch: MAX_LANES };
                for (sums, output) in sums.iter().zip(&outputs) {
                    let sums = bytemuck::cast_slice(sums);
                    // SAFETY: each task has rows or columns of its own.
                    unsafe { lanes::write(isa, DType::Fp32, sums, place, output) };
                }
            }
        });
        Some(blocks.map(|block| block.into_tensor(DType::Fp32, &self.shape)).into())
    }

    fn working_bytes(&self) -> u64 {
        let threads = self.resources.threads.count().min(self.tasks());
        (threads * self.area() * size_of::<Factors>()) as u64
    }
}

impl Fft {
    fn area(&self) -> usize {
        self.height * self.width
    }

    fn tasks(&self) -> usize {
        (self.shape[0] * self.height).div_ceil(TASK_ROWS) * self.shape[2].div_ceil(MAX_LANES)
    }

    /// Writes the factors of the output's columns from `column` on: for each angle along y, those
    /// of each column of the input.
    fn look_up(&self, column: usize, factors: &mut [Factors]) {
        let Self { height, width, .. } = *self;
        let (step_y, step_x) = (height.max(width) / height, height.max(width) / width);
        for (ay, factors) in factors.chunks_mut(width).enumerate() {
            let is_half_turn = (2 * ay) & (height - 1) == 0;
            for (ix, [cosines, sines, kept]) in factors.iter_mut().enumerate() {
                for lane in 0..MAX_LANES {
                    let ax = (ix * (column + lane)) & (width - 1);
                    [cosines[lane], sines[lane]] = self.angles[ay * step_y + ax * step_x];
                    kept[lane] = if is_half_turn && (2 * ax) & (width - 1) == 0 { 0 } else { !0 };
                }
            }
        }
    }

    /// The real and the imaginary sums of output row `oy`, for the image at the start of the inputs.
    #[inline(always)]
    fn sums<S: Simd>(
        &self,
        s: S,
        factors: &[Factors],
        real: &[u32],
        imag: Option<&[u32]>,
        oy: usize,
    ) -> [[u32; MAX_LANES]; 2] {
        let (width, mut sums) = (self.width, [[0; MAX_LANES]; 2]);
        for lane in (0..MAX_LANES).step_by(S::LANES) {
            let (mut sum_real, mut sum_imag) = (s.splat(0), s.splat(0));
            for iy in 0..self.height {
                let factors = &factors[((iy * oy) & (self.height - 1)) * width..][..width];
                for (at, [cosines, sines, kept]) in (iy * width..).zip(factors) {
                    let (cos, sin) = (s.load(&cosines[lane..]), s.load(&sines[lane..]));
                    let x = s.splat(real[at] as i32);
                    let mut to_real = s.mul_f32(x, cos);
                    let mut to_imag = s.mul_f32(s.xor(x, s.splat(i32::MIN)), sin);
                    if let Some(imag) = imag {
                        let y = s.splat(imag[at] as i32);
                        to_real = s.add_f32(to_real, s.mul_f32(y, sin));
                        to_imag = s.add_f32(to_imag, s.mul_f32(y, cos));
                    } else {
                        // Adding +0 changes nothing, since a sum that starts at +0 is never -0.
                        to_imag = s.and(to_imag, s.load(&kept[lane..]));
                    }
                    sum_real = s.add_f32(sum_real, to_real);
                    sum_imag = s.add_f32(sum_imag, to_imag);
                }
            }
            s.store(&mut sums[0][lane..], sum_real);
            s.store(&mut sums[1][lane..], sum_imag);
        }
        sums
    }
}
