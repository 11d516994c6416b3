//! The data of dot products, and the matrix products and Fourier transforms.

use crate::generate::data::{DotProduct, Operand};
use crate::generate::layers::PRODUCTS;
use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::values::{Domain, Floats, Scalar, tensor};
use crate::ops::spec::Kind;
use crate::ops::{Level, Version};
use crate::tensor::{DType, Tensor, element_count};

/// The length of a sum that shows whether an accumulator of this type was narrowed.
pub(super) fn long_sum(acc_type: DType) -> usize {
    // A 16-bit accumulator may rightly stop growing in a long sum, so keep that sum short.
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

    /// Adds the operand. Its floats are mostly small whole numbers.
    /// Their sums are exact, so a wrong or missing product cannot hide in the error bound.
    pub fn add(&self, maker: &mut NodeMaker, shape: &[usize]) {
        let dtype = maker.dtype();
        let ints = self.domain.ints.clone();
        let data = match maker.purpose {
            Purpose::Set => return self.add_data_set(maker, shape),
            Purpose::Sum => {
                let most = self.domain.limits(dtype).1;
                maker.ordinary(dtype, shape, &Domain::ints(most / 2..=most).or(Floats::Whole(1, 3)))
            }
            _ if !dtype.is_float() => maker.elements(dtype, shape, &self.domain),
            // Whole numbers would hide a kernel that multiplies with fewer bits.
            Purpose::Layer if maker.variant % 3 == 2 => {
                maker.ordinary(dtype, shape, &Domain::ANY.or(Floats::Signed(-3, 0)))
            }
            _ => {
                let whole =
                    maker.ordinary(dtype, shape, &Domain::ints(ints).or(Floats::Whole(-4, 4)));
                if maker.is_special() && self.position == 0 {
                    with_specials(maker, &whole)
                } else {
                    whole
                }
            }
        };
        // A back end may skip the zeros of pruned weights.
        let is_pruned =
            maker.purpose == Purpose::Layer && self.position == 1 && maker.variant % 7 == 3;
        let pruned = is_pruned.then(|| {
            tensor(dtype, shape, &mut |i| {
                Scalar::Float(if maker.rng.one_in(5) { data.at(i) } else { 0.0 })
            })
        });
        maker.push(pruned.unwrap_or(data));
    }

    fn add_data_set(&self, maker: &mut NodeMaker, shape: &[usize]) {
        let is_split = maker.named("scale_t").is_some() && self.position < 2;
        let dtype = maker.dtype().block_scaled().filter(|_| is_split).unwrap_or(maker.dtype());
        let plain = |dtype: DType| dtype.block_values().map_or(dtype, |_| DType::Fp32);
        let other =
            maker.named(if self.position == 0 { "B_t" } else { "A_t" }).filter(|_| !is_split);
        let set = DotProduct {
            s: maker.variant as u32,
            ks: self.ks as u32,
            out_type: maker.named("out_t").or(maker.named("in_out_t")),
            other_data_type: other.map(plain),
            kernel: self.kernel.clone(),
            axis: self.axis,
        };
        let operand =
            Operand { op: maker.op.name(), position: self.position, dtype, shape, unsigned: false };
        let data = set.tensor(&operand).expect("the appendix has data for every dot product");
        match data.values_and_scales().filter(|_| is_split) {
            Some((values, scales)) => {
                maker.push(values);
                maker.node.inputs.last_mut().expect("the scales were added").replace(scales);
            }
            None => maker.push(data),
        }
    }
}

/// A few NaNs and infinities, which leave most of the sums finite.
fn with_specials(maker: &mut NodeMaker, data: &Tensor) -> Tensor {
    let Some(format) = data.dtype().float_format().filter(|_| maker.unit() == 1) else {
        return data.clone();
    };
    let infinity = if format.has_infinity() { f64::INFINITY } else { f64::NAN };
    let mut values: Vec<f64> = data.to_vec();
    for special in [f64::NAN, infinity, -infinity] {
        let offset = maker.rng.below(values.len());
        values[offset] = special;
    }
    tensor(data.dtype(), data.shape(), &mut |i| Scalar::Float(values[i]))
}

pub(super) fn matmul(maker: &mut NodeMaker) -> Option<()> {
    let chosen = match maker.purpose {
        Purpose::Least => vec![1, 1, 1],
        Purpose::Large => vec![2, 2200, 16],
        Purpose::Sum => vec![1, 3, long_sum(maker.named("out_t")?)],
        Purpose::Set => vec![2, 25, maker.rng.size(20..=40)],
        Purpose::Special => vec![2, 9, 5],
        Purpose::Layer => maker.row(PRODUCTS)[..3].to_vec(),
        // A vector on either side often has a kernel of its own.
        Purpose::Plain if maker.variant == 1 => vec![2, 1, 9],
        _ => vec![maker.rng.size(2..=3), maker.size(), maker.size()],
    };
    let Kind::MatMul { is_transposed, has_scales } = maker.op.kind() else { return None };
    let mut a = maker.given_or(3..=3, chosen)?;
    let width = match maker.purpose {
        Purpose::Large | Purpose::Set => 21,
        Purpose::Layer if maker.shape.is_none() => maker.row(PRODUCTS)[3],
        Purpose::Plain if maker.variant == 2 => 1,
        _ => maker.size(),
    };
    let mut batch = vec![a[0]];
    let ks = a[2];
    if has_scales && maker.purpose == Purpose::Plain {
        batch[0] = 1;
    } else if maker.version.includes(Version::V1_1) && maker.purpose == Purpose::Deep && !has_scales
    {
        a.splice(..0, [2, 1, 2]);
        batch.splice(..0, [3, 1]);
    }
    let matrix = if is_transposed { [width, ks] } else { [ks, width] };
    Factor { ks, ..Factor::new(0, Domain::ANY) }.add(maker, &a);
    Factor { ks, ..Factor::new(1, Domain::ANY) }.add(maker, &[&batch[..], &matrix].concat());
    while maker.next_argument().is_some() {
        maker.zero_point();
    }
    Some(())
}

pub(super) fn fft(maker: &mut NodeMaker) -> Option<()> {
    let most = Level::EightK.max().kernel as usize;
    let chosen = match maker.purpose {
        Purpose::Least => vec![1, 1, 1],
        Purpose::Limit => vec![1, 1, most],
        Purpose::Beyond => vec![1, 1, 2 * most],
        Purpose::Tail => vec![3, 2, 64],
        Purpose::Large => vec![4100, 4, 4],
        Purpose::Long => vec![1, 1024, 1],
        Purpose::Set => vec![13, 8, 16],
        // Frames of sound, and an image.
        Purpose::Layer => maker.row(&[[4, 1, 512], [1, 1, 256], [16, 1, 64], [1, 16, 16]]).to_vec(),
        _ => vec![2, 1 << maker.rng.size(1..=3), 1 << maker.rng.size(2..=4)],
    };
    let shape = maker.given_or(3..=3, chosen)?;
    maker.node.attributes.local_bound = maker.cycle(&[false, true]);
    // A transform of real numbers has one input, and no inverse.
    let count = maker.op.operator().inputs.len();
    maker.node.attributes.inverse = count == 2 && maker.cycle(&[false, true]);
    for position in 0..count {
        if maker.purpose == Purpose::Limit {
            // Use a few pulses. In a dense input, the errors at the largest angles would cancel,
            // and the bound would be too wide to show them.
            maker.node.attributes.local_bound = true;
            let pulse = |i| {
                [(0, 1), (most - 4, 1), (most - 2, 1), (most - 1, 8)]
                    .iter()
                    .find(|p| p.0 == i)
                    .map(|p| p.1)
            };
            maker.push(tensor(DType::Fp32, &shape, &mut |i| Scalar::Int(pulse(i).unwrap_or(0))));
            continue;
        }
        let ks = count * element_count(&shape[1..]);
        Factor { ks, ..Factor::new(position, Domain::ANY) }.add(maker, &shape);
    }
    Some(())
}
