//! DOT_PRODUCT: the six test sets of the specification's appendix A.
//!
//! The appendix leaves the precision of each step open. Each step here has that of Arm's library.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Operand;
use super::type_names::optional_dtype;
use crate::error::{Error, Quoted, Result};
use crate::numeric::{FloatFormat, exp2};
use crate::tensor::{DType, Tensor, element_count};

/// A descriptor's `dot_product_info`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
pub(crate) struct DotProduct {
    /// The test set, 0 to 5.
    pub s: u32,
    /// The number of products in a sum.
    pub ks: u32,
    /// The type of the operator's output. Descriptors before version 1.2 call it `acc_type`.
    #[serde(default, alias = "acc_type", deserialize_with = "optional_dtype")]
    pub out_type: Option<DType>,
    /// For a matrix product, the type of the other factor; fp32 if that is block-scaled.
    #[serde(default, deserialize_with = "optional_dtype")]
    pub other_data_type: Option<DType>,
    /// For the input of a convolution or a pool, the spatial dimensions of the kernel.
    #[serde(default)]
    pub kernel: Vec<usize>,
    /// For REDUCE_SUM.
    pub axis: Option<usize>,
}

impl DotProduct {
    /// Makes the data of `operand`. For a `*_BLOCK_SCALED` operator, pass its values and scales as
    /// one block-scaled operand, at the position that it has in the plain operator.
    pub fn tensor(&self, operand: &Operand) -> Result<Tensor> {
        if self.s > 5 || self.ks == 0 {
            return Err(Error::Input(format!("there is no set {} with ks {}", self.s, self.ks)));
        }
        let mut kernel_index = KernelIndex::new(operand.shape, &self.window(operand)?);
        // The imaginary input of FFT2D continues the sequence of the real one.
        let is_fft = operand.op == "FFT2D";
        let p = if is_fft { 0 } else { operand.position as u32 };
        let mut data = TestSet::new(self.s, self.ks, p, self.bound(operand)?);
        if is_fft && operand.position == 1 {
            for _ in 0..element_count(operand.shape) {
                data.next(0);
            }
        }
        operand.floats(|| data.next(kernel_index.next()))
    }

    /// The extent of one sum along each axis of the operand.
    fn window(&self, operand: &Operand) -> Result<Vec<usize>> {
        let Operand { op, position, shape, .. } = *operand;
        let along =
            |axis: usize| (0..shape.len()).map(move |i| if i == axis { shape[i] } else { 1 });
        let rank = shape.len();
        let kernel = self.kernel.as_slice();
        let window = match (op.trim_end_matches("_BLOCK_SCALED"), position, shape, kernel) {
            ("CONV2D" | "TRANSPOSE_CONV2D", 0, &[_, _, _, c], &[kh, kw])
            | ("CONV2D" | "TRANSPOSE_CONV2D", 1, &[_, kh, kw, c], _)
            | ("AVG_POOL2D" | "AVG_POOL2D_ADAPTIVE", 0, &[_, _, _, c], &[kh, kw]) => {
                vec![1, kh, kw, c]
            }
            ("CONV3D", 0, &[_, _, _, _, c], &[kd, kh, kw])
            | ("CONV3D", 1, &[_, kd, kh, kw, c], _) => vec![1, kd, kh, kw, c],
            ("DEPTHWISE_CONV2D", 0, &[_, _, _, _], &[kh, kw]) => vec![1, kh, kw, 1],
            ("DEPTHWISE_CONV2D", 1, &[kh, kw, _, _], _) => vec![kh, kw, 1, 1],
            ("CONV2D" | "TRANSPOSE_CONV2D" | "CONV3D" | "DEPTHWISE_CONV2D", 2, [_], _) => vec![1],
            ("MATMUL", 0, [.., _, _], _) | ("MATMUL_T", 0 | 1, [.., _, _], _) => {
                along(rank - 1).collect()
            }
            ("MATMUL", 1, [.., _, _], _) => along(rank - 2).collect(),
            ("FFT2D", 0 | 1, &[_, h, w], _) | ("RFFT2D", 0, &[_, h, w], _) => vec![1, h, w],
            ("REDUCE_SUM", 0, _, _) => {
                self.axis.filter(|&axis| axis < rank).into_iter().flat_map(along).collect()
            }
            _ => vec![],
        };
        if window.is_empty() || window.contains(&0) {
            return Err(Error::Input(format!(
                "no dot product of {} has an input {position} of shape {shape:?} with kernel \
                 {kernel:?}{}",
                Quoted(op),
                self.axis.map_or(String::new(), |axis| format!(" and axis {axis}")),
            )));
        }
        Ok(window)
    }

    /// The appendix's B: the largest value of the input types whose square fits the output type.
    fn bound(&self, operand: &Operand) -> Result<f32> {
        let format = |dtype: DType| match dtype {
            _ if dtype.block_values().is_some() => Ok(&FloatFormat::FP32),
            DType::Fp32 | DType::Fp16 | DType::Bf16 | DType::Fp8E4M3 | DType::Fp8E5M2 => {
                Ok(dtype.float_format().expect("these are floats"))
            }
            _ => Err(Operand { dtype, ..*operand }.unsupported_type("DOT_PRODUCT")),
        };
        let at_most = |x: f64, format: &FloatFormat| {
            let x = x.min(format.normal_max);
            (x / format.ulp(x)).floor() * format.ulp(x)
        };
        let out_type = self.out_type.ok_or_else(|| Error::Input("out_type is missing".into()))?;
        let output = format(out_type)?;
        let mut bound = at_most(at_most(output.normal_max.sqrt(), output), format(operand.dtype)?);
        if let ("MATMUL" | "MATMUL_T", Some(other)) = (operand.op, self.other_data_type) {
            bound = at_most(bound, format(other)?);
        }
        Ok(bound as f32)
    }
}

/// The appendix's k for each element in row-major order: its offset within its window.
struct KernelIndex {
    /// Innermost first.
    axes: Vec<KernelAxis>,
    k: usize,
}

struct KernelAxis {
    size: usize,
    window: usize,
    stride: usize,
    index: usize,
    within_window: usize,
}

impl KernelIndex {
    fn new(shape: &[usize], window: &[usize]) -> Self {
        let axes = (0..shape.len()).rev().map(|i| KernelAxis {
            size: shape[i],
            window: window[i],
            stride: element_count(&window[i + 1..]),
            index: 0,
            within_window: 0,
        });
        Self { axes: axes.collect(), k: 0 }
    }

    /// Counts like an odometer, which saves a division for each axis of each element.
    #[inline]
    fn next(&mut self) -> usize {
        let k = self.k;
        for axis in &mut self.axes {
            axis.index += 1;
            axis.within_window += 1;
            self.k = self.k.wrapping_add(axis.stride);
            if axis.within_window == axis.window || axis.index == axis.size {
                self.k = self.k.wrapping_sub(axis.within_window.wrapping_mul(axis.stride));
                axis.within_window = 0;
            }
            if axis.index < axis.size {
                break;
            }
            axis.index = 0;
        }
        k
    }
}

/// The appendix's `set_data`, for successive indices.
struct SetData {
    m: u32,
    r: u32,
}

impl SetData {
    fn new(set: u32) -> Self {
        let m = (8 * set + 1).wrapping_mul(0x705a_5e75);
        Self { m, r: m.wrapping_add(1) }
    }

    #[inline]
    fn next(&mut self) -> f32 {
        let magnitude = (self.r & 0x7fff_ffff) as i32 as f32 / 0x7fff_ffff as f32;
        let value = f32::from_bits(magnitude.to_bits() | self.r & 1 << 31);
        self.r = self.r.wrapping_mul(self.m).wrapping_add(1);
        value
    }
}

/// The appendix's `tosa_pro_fp_data`, for successive elements.
struct TestSet {
    s: u32,
    p: u32,
    middle: usize,
    /// The factor, or for set 2 the divisor, that depends only on B and KS.
    scale: f64,
    data: SetData,
    /// In sets 0 and 4, both factors read this sequence to agree on which of them is zero.
    choice: SetData,
}

impl TestSet {
    fn new(s: u32, ks: u32, p: u32, bound: f32) -> Self {
        let (b, n) = (f64::from(bound), f64::from(ks));
        let scale = match (s, p) {
            (1, 2) => f64::from(bound * bound / (n + 1.0) as f32),
            (2, _) => n.sqrt(),
            (4, _) => b / n.sqrt(),
            // The appendix has KS, not KS + 1, in set 5.
            _ => b / (n + 1.0).sqrt(),
        };
        let data = SetData::new(3 * s + if matches!(s, 0 | 4) { 1 } else { p });
        Self { s, p, middle: ks as usize / 2, scale, data, choice: SetData::new(3 * s) }
    }

    #[inline]
    fn next(&mut self, k: usize) -> f32 {
        let scale = self.scale;
        let scaled = |x: f32| (scale * f64::from(x)) as f32;
        let signed =
            |magnitude: f32, by: f32| select_unpredictable(by < 0.0, -magnitude, magnitude);
        let x = self.data.next();
        match self.s {
            1 => scaled(signed(0.75, x) + 0.25 * self.data.next()),
            _ if self.p == 2 => 0.0,
            2 if k == 0 => 1.0,
            2 => (f64::from(x) / scale) as f32,
            3 => {
                let y = self.data.next();
                if k == 0 { signed(16.0, x) } else { exp_as_musl(2.0 * x) * y }
            }
            5 => scaled(x),
            _ => {
                let is_zero = (self.choice.next() < 0.0) == (self.p == 0);
                if self.s == 4 && k == self.middle {
                    return if is_zero { -0.5 } else { 0.5 };
                }
                // The choice is random, so a branch on it would be mispredicted half the time.
                select_unpredictable(is_zero, 0.0, if self.s == 4 { scaled(x) } else { x })
            }
        }
    }
}

/// e^x for |x| <= 2, rounded as musl's `expf` rounds it.
///
/// Arm's library has that function built in, and it is not correctly rounded: it multiplies
/// 2^(k/32) by a cubic in the remainder. So `pxfm::f_expf` would change some of set 3's last bits.
#[inline]
fn exp_as_musl(x: f32) -> f32 {
    static POWERS: LazyLock<[f64; 32]> =
        LazyLock::new(|| std::array::from_fn(|i| pxfm::f_exp2(i as f64 / 32.0)));
    const C3: f64 = f64::from_bits(0x3fac_6af8_4b91_2394) * exp2(-15);
    const C2: f64 = f64::from_bits(0x3fce_bfce_50fa_c4f3) * exp2(-10);
    const C1: f64 = f64::from_bits(0x3fe6_2e42_ff0c_52d6) * exp2(-5);
    const TO_INTEGER: f64 = 1.5 * exp2(52);
    let z = std::f64::consts::LOG2_E * 32.0 * f64::from(x);
    let k = (z + TO_INTEGER) - TO_INTEGER;
    let (r, k) = (z - k, k as i32);
    let power = POWERS[(k & 31) as usize] * exp2(k >> 5);
    (((C3 * r + C2) * (r * r) + (C1 * r + 1.0)) * power) as f32
}
