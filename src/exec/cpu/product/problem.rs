//! Every convolution and matrix product, in one form: rows of inputs times columns of weights.

use super::arithmetic::Sum;
use crate::exec::cpu::context::KernelContext;
use crate::exec::cpu::lanes::Lane;
use crate::exec::cpu::regions::Regions;
use crate::graph::GraphNode;
use crate::ops::spec::{Kind, Operands};
use crate::ops::tensor::conv::Convolution;
use crate::ops::tensor::dot_product::Source;
use crate::ops::tensor::matmul::{matrices, source_matrix, sources};
use crate::ops::{Mode, Op};
use crate::tensor::{DType, element_count};

/// How a matrix of weights is stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    /// `[columns, taps, channels]`.
    ByColumn,
    /// `[channels, columns]`, with one tap.
    ByChannel,
    /// `[taps, columns]`, where each column reads a channel of its own.
    Depthwise,
}

/// The matrices of the output. A convolution has one.
#[derive(Default)]
pub(super) struct Matrices {
    pub count: usize,
    /// The batch axes of the output.
    batch: Vec<usize>,
    /// Those of the input and the weights, if they are broadcast.
    broadcast: [Option<Vec<usize>>; 2],
}

impl Matrices {
    /// Which matrix of the input (side 0) or the weights (side 1) goes into matrix `n`.
    #[inline]
    pub fn source(&self, side: usize, n: usize) -> usize {
        self.broadcast[side].as_ref().map_or(n, |axes| source_matrix(axes, &self.batch, n))
    }
}

/// The shapes and types of a node.
pub(super) struct Problem {
    /// For one matrix of the output.
    pub regions: Regions,
    pub matrices: Matrices,
    /// Of the input.
    pub channels: usize,
    pub columns: usize,
    pub layout: Layout,
    /// The input and the weights.
    pub sources: [Source; 2],
    pub bias: Option<usize>,
    /// As declared, whatever the mode.
    pub acc_type: DType,
    pub local_bound: bool,
}

impl Problem {
    pub fn of(op: Op, node: &Operands) -> Option<Self> {
        let convolution = match op.kind() {
            Kind::Convolution(filter) => Convolution::of(filter, node).ok()?,
            Kind::MatMul { is_transposed, has_scales } => {
                let layout = if is_transposed { Layout::ByColumn } else { Layout::ByChannel };
                return Self::of_matrices(node, sources(has_scales), layout);
            }
            _ => return None,
        };
        Some(Self {
            regions: Regions::of_window(&convolution.window)?,
            matrices: Matrices { count: 1, ..Matrices::default() },
            channels: convolution.input_channels,
            columns: convolution.output_channels,
            layout: if convolution.is_depthwise { Layout::Depthwise } else { Layout::ByColumn },
            sources: [convolution.input, convolution.weight],
            bias: Some(convolution.bias),
            acc_type: convolution.acc_type,
            local_bound: convolution.local_bound,
        })
    }

    fn of_matrices(node: &Operands, mut sources: [Source; 2], mut layout: Layout) -> Option<Self> {
        let (batch, [mut height, mut columns]) = matrices(node.output_shape(0).ok()?);
        let (mut a_batch, [_, channels]) = matrices(node.shape(sources[0].values()).ok()?);
        let (mut b_batch, _) = matrices(node.shape(sources[1].values()).ok()?);
        // A single column would use one lane of each vector. Its transpose is stored alike, and is
        // the product of that column, as a row, with A as the weights.
        if columns == 1 && height > 1 && matches!(sources[0], Source::ZeroPoint { .. }) {
            sources.reverse();
            (height, columns, layout) = (1, height, Layout::ByColumn);
            (a_batch, b_batch) = (b_batch, a_batch);
        }
        if columns == 1 {
            layout = Layout::ByColumn;
        }
        // With one B for all, the matrices of A are one tall matrix.
        let count = if element_count(b_batch) == 1 { 1 } else { element_count(batch) };
        let broadcast = [a_batch, b_batch].map(|axes| (axes != batch).then(|| axes.to_vec()));
        Some(Self {
            regions: Regions::of_lines(element_count(batch) / count * height, 1),
            matrices: Matrices { count, batch: batch.to_vec(), broadcast },
            channels,
            columns,
            layout,
            sources,
            bias: None,
            acc_type: node.outputs[0].dtype,
            local_bound: true,
        })
    }

    pub fn taps(&self) -> usize {
        self.regions.sizes()[2]
    }

    /// The channels that one output reads at each tap.
    pub fn depth(&self) -> usize {
        if self.layout == Layout::Depthwise { 1 } else { self.channels }
    }
}

/// How a node's operands are held and summed.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub sum: Sum,
    /// Of the input and the weights.
    pub lanes: [Lane; 2],
    /// For integers, the largest magnitude that a bias may have without any risk of overflow.
    pub most_bias: Option<f64>,
    /// For an int48 sum that is built from int32 parts, the most steps that cannot overflow a part.
    pub part_steps: Option<usize>,
    /// Whether int16 weights are split into their low and high bytes, which are summed apart. A
    /// single pair of whole products could overflow an int32 part.
    pub splits_weights: bool,
    /// Whether the weights too are multiplied as they are stored. Their zero point times the sum of
    /// a row's inputs is then subtracted from that row.
    pub has_late_weight_zero_point: bool,
}

impl Format {
    pub fn of(context: &KernelContext, node: &GraphNode, problem: &Problem) -> Option<Self> {
        let operands = context.operands(node);
        // With EXT-DYNAMIC, a zero point is not known until the run.
        let zero_points = problem.sources.map(|source| match source {
            Source::ZeroPoint { zero_point, .. } => operands.scalar::<i64>(zero_point).ok(),
            Source::Scaled { .. } => Some(0),
        });
        let is_depthwise = problem.layout == Layout::Depthwise;
        let is_matrix = matches!(node.op.kind(), Kind::MatMul { .. });
        let has_dot_i8 = context.resources.isa.facts().has_dot_i8;
        let acc_type = context.mode().dtype(problem.acc_type);
        let has_narrow_weights = operands.dtype(problem.sources[1].values()).bits() <= 8;
        let (sum, lanes) = match acc_type {
            // No accuracy rule needs bounds for integers.
            _ if context.mode() == Mode::Bounds && !acc_type.is_float() => return None,
            DType::Int32 if is_depthwise => (Sum::Int8, [Lane::I8, Lane::I16]),
            DType::Int32 if has_dot_i8 && (zero_points[1] == Some(0) || is_matrix) => {
                (Sum::Int8, [Lane::I8; 2])
            }
            DType::Int32 => (Sum::Int16, [Lane::I16; 2]),
            DType::Int48 if !is_depthwise => (Sum::Int16, [Lane::I16; 2]),
            DType::Fp16 => (Sum::Fp16, [Lane::F32; 2]),
            DType::Bf16 if !is_depthwise => (Sum::Bf16, [Lane::F32; 2]),
            DType::Fp32 => (Sum::Fp32, [Lane::F32; 2]),
            // fp64 holds every int48 exactly.
            DType::Fp64 | DType::Int48 => (Sum::Fp64, [Lane::F64; 2]),
            _ => return None,
        };
        let largest = |side: usize| {
            let (min, max) =
                operands.dtype(problem.sources[side].values()).int_range().into_inner();
            zero_points[side].map_or(max - min, |zp| (zp - min).max(max - zp)) as f64
        };
        let most_bias = (!acc_type.is_float()).then(|| {
            let products = problem.taps() as f64 * problem.depth() as f64;
            *acc_type.int_range().end() as f64 - products * largest(0) * largest(1)
        });
        let part_steps = (acc_type == DType::Int48 && sum == Sum::Int16)
            .then(|| (f64::from(i32::MAX) / (2.0 * largest(0) * largest(1).min(255.0))) as usize);
        let splits_weights = part_steps.is_some() && !has_narrow_weights;
        let has_late_weight_zero_point = sum == Sum::Int8 && is_matrix;
        let format =
            Self { sum, lanes, most_bias, part_steps, splits_weights, has_late_weight_zero_point };
        most_bias.is_none_or(|most| most >= 0.0).then_some(format)
    }

    /// The lanes of the bias, and of a whole sum.
    pub fn total(&self) -> Lane {
        if self.part_steps.is_some() { Lane::I64 } else { self.sum.lane() }
    }

    /// Whether the input's zero point is applied *late*: the input is multiplied as it is stored,
    /// and the zero point times the weights is subtracted from each sum.
    pub fn has_late_zero_point(&self) -> bool {
        self.sum == Sum::Int8
    }

    /// The bytes of a sum, and of the weights that one step takes in.
    pub fn unit(&self) -> usize {
        self.sum.lane().width()
    }

    /// The channels in a unit of weights.
    pub fn group(&self) -> usize {
        self.unit() / self.lanes[1].width()
    }
}
