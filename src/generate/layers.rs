//! The shapes and windows that real networks have.
//!
//! Kernel libraries such as XNNPACK, Compute Library and CMSIS-NN choose a kernel by the window, the
//! channels and the zero points. A test with random choices almost never meets their conditions. The
//! layers here are those of common image, speech and language networks, on smaller images.

use self::Padding::{Causal, Centred, Same, Valid};
use super::purpose::Purpose;
use super::request::NodeRequest;
use crate::ops::Op;
use crate::ops::spec::{Elementwise, Filter, Kind};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Padding {
    Valid,
    /// As TensorFlow pads: just enough for every input, with the larger half after.
    Same,
    /// As PyTorch's networks pad: half a kernel before.
    Centred,
    /// All of it before, as over time in a streaming network.
    Causal,
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    /// N, H, W and C.
    pub input: [usize; 4],
    /// 0 stands for the whole image.
    pub kernel: [i64; 2],
    pub stride: i64,
    pub dilation: i64,
    pub padding: Padding,
    /// The output's channels or, for a depthwise convolution, the multiplier.
    pub outputs: usize,
}

const fn window(
    input: [usize; 4],
    kernel: [i64; 2],
    stride: i64,
    padding: Padding,
    outputs: usize,
) -> Window {
    Window { input, kernel, stride, dilation: 1, padding, outputs }
}

const fn dilated(dilation: i64, window: Window) -> Window {
    Window { dilation, ..window }
}

const CONVOLUTIONS: &[Window] = &[
    // The body of a network.
    window([1, 16, 16, 16], [3, 3], 1, Same, 16),
    window([1, 8, 8, 32], [1, 1], 1, Valid, 64),
    window([1, 7, 7, 64], [3, 3], 1, Same, 32),
    window([1, 7, 7, 96], [1, 1], 1, Valid, 24),
    window([1, 16, 16, 16], [3, 3], 2, Centred, 32),
    window([1, 15, 15, 32], [1, 1], 2, Valid, 64),
    window([2, 10, 10, 8], [3, 3], 1, Valid, 8),
    window([1, 12, 12, 8], [5, 5], 1, Same, 16),
    dilated(2, window([1, 16, 16, 8], [3, 3], 1, Same, 8)),
    window([1, 9, 9, 16], [1, 7], 1, Same, 16),
    window([1, 9, 9, 16], [7, 1], 1, Same, 16),
    window([1, 8, 8, 16], [2, 2], 2, Valid, 32),
    // The first layer, on an image or a spectrogram.
    window([1, 32, 32, 3], [3, 3], 2, Same, 32),
    window([1, 32, 32, 3], [3, 3], 2, Centred, 16),
    window([1, 32, 32, 3], [7, 7], 2, Centred, 16),
    window([1, 16, 16, 1], [3, 3], 1, Same, 8),
    window([1, 28, 28, 1], [5, 5], 1, Valid, 6),
    window([1, 32, 32, 3], [16, 16], 16, Valid, 48),
    window([1, 49, 10, 1], [10, 4], 2, Same, 8),
    // The last layer, of an image or a mask.
    window([1, 16, 16, 16], [3, 3], 1, Same, 3),
    window([1, 16, 16, 32], [1, 1], 1, Valid, 1),
    // Along one axis.
    window([1, 1, 64, 16], [1, 3], 1, Same, 32),
    window([1, 1, 64, 8], [1, 9], 2, Same, 16),
    dilated(4, window([1, 48, 1, 16], [3, 1], 1, Causal, 16)),
    // Fully connected, for one vector and for several.
    window([1, 1, 1, 256], [1, 1], 1, Valid, 10),
    window([1, 1, 1, 64], [1, 1], 1, Valid, 1000),
    window([16, 1, 1, 128], [1, 1], 1, Valid, 64),
    window([1, 4, 4, 32], [0, 0], 1, Valid, 16),
];

const DEPTHWISE: &[Window] = &[
    window([1, 16, 16, 32], [3, 3], 1, Same, 1),
    window([1, 16, 16, 16], [3, 3], 2, Same, 1),
    window([1, 14, 14, 24], [3, 3], 2, Centred, 1),
    window([1, 7, 7, 96], [3, 3], 1, Same, 1),
    window([2, 10, 10, 8], [3, 3], 1, Valid, 1),
    window([1, 14, 14, 40], [5, 5], 1, Same, 1),
    window([1, 16, 16, 16], [5, 5], 2, Same, 1),
    window([1, 8, 8, 32], [7, 7], 1, Same, 1),
    dilated(2, window([1, 16, 16, 16], [3, 3], 1, Same, 1)),
    window([1, 8, 8, 32], [1, 1], 1, Valid, 1),
    window([1, 7, 7, 64], [0, 0], 1, Valid, 1),
    window([1, 1, 64, 32], [1, 15], 1, Causal, 1),
    window([1, 49, 40, 1], [10, 8], 2, Same, 8),
    window([1, 8, 8, 8], [3, 3], 1, Same, 4),
];

const TRANSPOSED: &[Window] = &[
    window([1, 8, 8, 32], [2, 2], 2, Valid, 16),
    window([1, 8, 8, 16], [4, 4], 2, Centred, 16),
    window([1, 7, 7, 16], [3, 3], 2, Same, 8),
    window([1, 8, 8, 8], [3, 3], 1, Centred, 3),
    window([1, 1, 16, 16], [1, 16], 8, Centred, 8),
];

/// The depth is as long as the height. The kernel's first size is for the depth, and its second for the
/// height and the width.
const VOLUMES: &[Window] = &[
    window([1, 8, 8, 8], [3, 3], 1, Same, 8),
    window([1, 4, 4, 16], [1, 1], 1, Valid, 32),
    window([1, 8, 8, 3], [3, 3], 2, Centred, 16),
    window([1, 8, 8, 4], [2, 2], 2, Valid, 8),
    window([1, 7, 7, 8], [1, 3], 2, Same, 8),
    window([1, 6, 6, 8], [3, 1], 1, Same, 8),
];

const POOLS: &[Window] = &[
    window([1, 16, 16, 16], [2, 2], 2, Valid, 1),
    window([1, 7, 7, 64], [0, 0], 1, Valid, 1),
    window([1, 16, 16, 32], [3, 3], 2, Centred, 1),
    window([1, 8, 8, 16], [3, 3], 1, Same, 1),
    window([2, 15, 15, 8], [3, 3], 2, Valid, 1),
    window([1, 16, 16, 8], [3, 3], 2, Same, 1),
    window([1, 32, 32, 16], [0, 0], 1, Valid, 1),
    window([1, 10, 10, 32], [5, 5], 1, Same, 1),
    window([1, 1, 64, 16], [1, 4], 4, Valid, 1),
    window([1, 14, 14, 1], [2, 2], 2, Valid, 1),
];

pub(super) const TALL: &[Window] = &[
    window([1, 600_000, 1, 1], [1, 1], 1, Valid, 1),
    window([1, 1, 70_000, 2], [1, 3], 1, Same, 1),
];

/// The batches, rows, depth and columns of matrix products.
pub(super) const PRODUCTS: &[[usize; 4]] = &[
    [1, 1, 256, 64],
    [1, 32, 64, 32],
    [4, 16, 64, 16],
    [1, 64, 128, 1],
    [8, 1, 64, 33],
    [8, 1, 33, 64],
    [1, 4, 384, 96],
    [1, 64, 64, 64],
    [2, 32, 1, 32],
    [1, 1, 512, 1],
    [1, 1, 128, 1000],
    [1, 1, 4096, 16],
    [1, 8, 1536, 8],
];

/// Shapes and their permutations: to channels first and back, into attention's heads, and matrices.
pub(super) const TRANSPOSES: &[(&[usize], &[i64])] = &[
    (&[1, 8, 8, 32], &[0, 3, 1, 2]),
    (&[1, 32, 7, 7], &[0, 2, 3, 1]),
    (&[1, 3, 16, 16], &[0, 2, 3, 1]),
    (&[2, 16, 16, 3], &[0, 3, 1, 2]),
    (&[1, 16, 4, 64], &[0, 2, 1, 3]),
    (&[1, 4, 16, 32], &[0, 1, 3, 2]),
    (&[1, 32, 64], &[0, 2, 1]),
    (&[16, 4, 32], &[1, 0, 2]),
    (&[64, 64], &[1, 0]),
    (&[1, 4, 4, 2, 2, 8], &[0, 1, 3, 2, 4, 5]),
];

/// The shapes of activations: images, sequences, attention's scores and a classifier's vectors.
const ACTIVATIONS: &[&[usize]] = &[
    &[1, 8, 8, 32],
    &[1, 32, 64],
    &[1, 7, 7, 64],
    &[1, 1000],
    &[1, 4, 16, 16],
    &[1, 16, 16, 3],
    &[2, 4, 4, 16],
    &[1, 1, 1, 256],
    &[8, 128],
    &[1, 6, 6, 20],
    &[1, 8, 4, 64],
];

/// The number of tests with [`Purpose::Layer`]. A `leading` type row goes through a whole table, and the
/// others take a part.
pub(super) fn variants(op: Op, leading: bool) -> usize {
    let (full, part) = match op.kind() {
        kind if kind.has_window() => (2 * windows(op).len(), windows(op).len().div_ceil(4)),
        Kind::MatMul { .. } => (2 * PRODUCTS.len(), 3),
        Kind::Elementwise(Elementwise::Rescale) => (12, 12),
        Kind::Elementwise(Elementwise::Activation) => (4, 2),
        Kind::Elementwise(Elementwise::Binary) if matches!(op, Op::Add | Op::Sub | Op::Mul) => {
            (10, 5)
        }
        Kind::Elementwise(_) if op == Op::Pow => (17, 2),
        Kind::Elementwise(_) if matches!(op, Op::Maximum | Op::Minimum | Op::IntDiv) => (7, 2),
        Kind::Elementwise(Elementwise::Binary | Elementwise::Shift) => (3, 0),
        Kind::Reduction(_) | Kind::Search(_) => (ACTIVATIONS.len(), 2),
        Kind::Fft => (4, 4),
        Kind::Resize => (10, 10),
        Kind::Copy if matches!(op, Op::Reverse | Op::Tile) => (2, 0),
        Kind::Copy if matches!(op, Op::Pad | Op::Concat) => (2 * ACTIVATIONS.len(), 1),
        Kind::Copy => (ACTIVATIONS.len(), 1),
        Kind::Gather | Kind::Scatter => (4, 1),
        Kind::Elementwise(Elementwise::Comparison | Elementwise::Select) => (3, 0),
        Kind::Elementwise(_) => (1, 1),
        _ => (0, 0),
    };
    if leading { full } else { part }
}

fn windows(op: Op) -> &'static [Window] {
    match op.kind() {
        _ if op == Op::Conv3d => VOLUMES,
        Kind::Convolution(Filter::Depthwise) => DEPTHWISE,
        Kind::Convolution(Filter::Transposed) => TRANSPOSED,
        Kind::Convolution(_) => CONVOLUTIONS,
        _ => POOLS,
    }
}

impl NodeRequest {
    /// The entry of a table for this variant. Each type row begins at another place, so that those
    /// with few variants do not all have the same.
    pub(super) fn row<T: Copy>(&self, table: &[T]) -> T {
        let start = self.types.iter().flatten().fold(0, |start, &dtype| 3 * start + dtype as usize);
        table[(start + self.variant) % table.len()]
    }

    /// The window for a test of [`Purpose::Layer`] or [`Purpose::Tall`].
    pub(super) fn window(&self) -> Option<Window> {
        let window = match self.purpose {
            Purpose::Layer if (self.variant / windows(self.op).len()).is_multiple_of(2) => {
                self.row(windows(self.op))
            }
            // The second time through the table, the channels leave half of a vector of 16 over.
            Purpose::Layer => {
                let window @ Window { input: [n, h, w, c], outputs, .. } =
                    self.row(windows(self.op));
                let [c, outputs] =
                    [c, outputs].map(|size| if size % 16 == 0 { size + 8 } else { size });
                Window { input: [n, h, w, c], outputs, ..window }
            }
            Purpose::Tall => self.row(TALL),
            _ => return None,
        };
        // A random graph has small tensors.
        let most = if self.shape.is_some() { 16 } else { usize::MAX };
        Some(Window { outputs: window.outputs.min(most), ..window })
    }

    pub(super) fn activation(&self) -> Vec<usize> {
        self.row(ACTIVATIONS).to_vec()
    }
}
