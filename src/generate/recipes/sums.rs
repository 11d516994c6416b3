//! The data of dot products, and the matrix products and Fourier transforms.

use crate::generate::aim::Aim;
use crate::generate::data::{DotProduct, Operand};
use crate::generate::maker::Maker;
use crate::generate::values::{Domain, Floats, Number, tensor};
use crate::ops::spec::Kind;
use crate::ops::{Level, Version};
use crate::tensor::{DType, Tensor, element_count};

/// The length of a sum that shows whether an accumulator of this type was narrowed.
pub(super) fn long_sum(acc_type: DType) -> usize {
    // A sum in 16 bits would stall, as it may.
    if acc_type.bits() <= 16 { 64 } else { 4160 }
}

/// An operand of a dot product.
#[derive(Clone)]
pub(super) struct Factor {
    /// 0 for the input, 1 for the weights, 2 for the bias.
    pub position: usize,
    pub domain: Domain,
    pub ks: usize,
    pub kernel: Vec<usize>,
    pub axis: Option<usize>,
}

impl Factor {
    pub fn new(position: usize, domain: Domain) -> Self {
        Self { position, domain, ks: 1, kernel: Vec::new(), axis: None }
    }

    /// Adds the operand. Outside the specification's data sets its floats are small whole
    /// numbers: their sums are exact, so a misplaced product cannot hide in the error bound.
    pub fn add(&self, m: &mut Maker, shape: &[usize]) {
        let (dtype, ints) = (m.dtype(), self.domain.ints.clone());
        let data = match m.aim {
            Aim::Set => return self.add_data_set(m, shape),
            Aim::Sum => {
                let most = self.domain.limits(dtype).1;
                m.ordinary(dtype, shape, &Domain::ints(most / 2..=most).or(Floats::Whole(1, 3)))
            }
            _ if !dtype.is_float() => m.elements(dtype, shape, &self.domain),
            _ => {
                let whole = m.ordinary(dtype, shape, &Domain::ints(ints).or(Floats::Whole(-4, 4)));
                if m.is_special() && self.position == 0 { with_specials(m, &whole) } else { whole }
            }
        };
        m.push(data);
    }

    fn add_data_set(&self, m: &mut Maker, shape: &[usize]) {
        let is_split = m.named("scale_t").is_some() && self.position < 2;
        let dtype = m.dtype().block_scaled().filter(|_| is_split).unwrap_or(m.dtype());
        let plain = |dtype: DType| dtype.block_values().map_or(dtype, |_| DType::Fp32);
        let other = m.named(if self.position == 0 { "B_t" } else { "A_t" }).filter(|_| !is_split);
        let set = DotProduct {
            s: m.variant as u32,
            ks: self.ks as u32,
            out_type: m.named("out_t").or(m.named("in_out_t")),
            other_data_type: other.map(plain),
            kernel: self.kernel.clone(),
            axis: self.axis,
        };
        let operand =
            Operand { op: m.op.name(), position: self.position, dtype, shape, unsigned: false };
        let data = set.tensor(&operand).expect("the appendix has data for every dot product");
        match data.values_and_scales().filter(|_| is_split) {
            Some((values, scales)) => {
                m.push(values);
                m.sketch.inputs.last_mut().expect("the scales were added").replace(scales);
            }
            None => m.push(data),
        }
    }
}

/// A few NaNs and infinities, which leave most of the sums finite.
fn with_specials(m: &mut Maker, data: &Tensor) -> Tensor {
    let Some(format) = data.dtype().float_format().filter(|_| m.unit() == 1) else {
        return data.clone();
    };
    let infinity = if format.has_infinity() { f64::INFINITY } else { f64::NAN };
    let mut values: Vec<f64> = data.to_vec();
    for special in [f64::NAN, infinity, -infinity] {
        let offset = m.dice.below(values.len());
        values[offset] = special;
    }
    tensor(data.dtype(), data.shape(), &mut |i| Number::Float(values[i]))
}

pub(super) fn matmul(m: &mut Maker) -> Option<()> {
    let chosen = match m.aim {
        Aim::Least => vec![1, 1, 1],
        Aim::Large => vec![2, 2200, 16],
        Aim::Sum => vec![1, 3, long_sum(m.named("out_t")?)],
        Aim::Set => vec![2, 25, m.dice.size(20..=40)],
        Aim::Special => vec![2, 9, 5],
        // A vector on either side often has a kernel of its own.
        Aim::Plain if m.variant == 1 => vec![2, 1, 9],
        _ => vec![m.dice.size(2..=3), m.size(), m.size()],
    };
    let Kind::MatMul { is_transposed, has_scales } = m.op.kind() else { return None };
    let mut a = m.given_or(3..=3, chosen)?;
    let width = match m.aim {
        Aim::Large | Aim::Set => 21,
        Aim::Plain if m.variant == 2 => 1,
        _ => m.size(),
    };
    let (mut batch, ks) = (vec![a[0]], a[2]);
    if has_scales && m.aim == Aim::Plain {
        batch[0] = 1;
    } else if m.version.includes(Version::V1_1) && m.aim == Aim::Deep && !has_scales {
        a.splice(..0, [2, 1, 2]);
        batch.splice(..0, [3, 1]);
    }
    let matrix = if is_transposed { [width, ks] } else { [ks, width] };
    Factor { ks, ..Factor::new(0, Domain::ANY) }.add(m, &a);
    Factor { ks, ..Factor::new(1, Domain::ANY) }.add(m, &[&batch[..], &matrix].concat());
    while m.next_argument().is_some() {
        m.zero_point();
    }
    Some(())
}

pub(super) fn fft(m: &mut Maker) -> Option<()> {
    let most = Level::EightK.max().kernel as usize;
    let chosen = match m.aim {
        Aim::Least => vec![1, 1, 1],
        Aim::Limit => vec![1, 1, most],
        Aim::Beyond => vec![1, 1, 2 * most],
        Aim::Tail => vec![3, 2, 64],
        Aim::Large => vec![4100, 4, 4],
        Aim::Long => vec![1, 1024, 1],
        Aim::Set => vec![13, 8, 16],
        _ => vec![2, 1 << m.dice.size(1..=3), 1 << m.dice.size(2..=4)],
    };
    let shape = m.given_or(3..=3, chosen)?;
    m.sketch.attributes.local_bound = m.cycle(&[false, true]);
    // A transform of real numbers has one input, and no inverse.
    let count = m.op.operator().inputs.len();
    m.sketch.attributes.inverse = count == 2 && m.cycle(&[false, true]);
    for position in 0..count {
        if m.aim == Aim::Limit {
            // In a dense input the errors of the largest angles cancel, and the bound is wide.
            m.sketch.attributes.local_bound = true;
            let pulse = |i| {
                [(0, 1), (most - 4, 1), (most - 2, 1), (most - 1, 8)]
                    .iter()
                    .find(|p| p.0 == i)
                    .map(|p| p.1)
            };
            m.push(tensor(DType::Fp32, &shape, &mut |i| Number::Int(pulse(i).unwrap_or(0))));
            continue;
        }
        let ks = count * element_count(&shape[1..]);
        Factor { ks, ..Factor::new(position, Domain::ANY) }.add(m, &shape);
    }
    Some(())
}
