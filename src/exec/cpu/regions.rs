//! A window's outputs, grouped into regions that use the same taps (positions of the kernel).
//!
//! The inside of an image is one region; each edge and corner, and each phase of a transposed
//! convolution, is another. Within a region nothing is padding and every tap lies at a fixed
//! distance from its output's origin. So kernels read the input in place, and skip the padding
//! just as the pseudocode does.

use crate::exec::interrupt::Interrupt;
use crate::ops::tensor::window::{Window, WindowAxis};

/// The batch and up to three spatial axes. Windows with fewer get axes of size 1 in front.
const AXES: usize = 4;
/// More spans than any window of level 8k has along an axis.
const MOST_SPANS: usize = 1 << 16;
/// A huge kernel or stride can give each output a region of its own. The pieces of more regions
/// than this are not listed, since the list would take many times the memory of the output.
const MOST_LISTED_REGIONS: usize = 1 << 14;

/// Evenly spaced outputs along one axis that use the same positions of the kernel.
#[derive(Clone, Copy)]
struct Span {
    output: usize,
    outputs: usize,
    /// From one output to the next.
    output_step: usize,
    /// The lowest input position that the first output reads.
    input: usize,
    /// The first kernel position that does not fall on padding.
    kernel: usize,
    taps: usize,
}

struct AxisSpans {
    inputs: usize,
    outputs: usize,
    kernel: usize,
    /// The step in the input, from one output of a span to the next.
    input_step: usize,
    /// From one tap to the next: the step in the kernel, and in the input.
    kernel_step: usize,
    tap_step: usize,
    /// Whether later taps read lower input positions.
    is_reversed: bool,
    spans: Vec<Span>,
}

impl AxisSpans {
    /// An axis along which each output reads the input at its own position.
    fn plain(size: usize) -> Self {
        Self::whole(size, size, 1)
    }

    fn whole(inputs: usize, outputs: usize, kernel: usize) -> Self {
        Self {
            inputs,
            outputs,
            kernel,
            input_step: 1,
            kernel_step: 1,
            tap_step: 1,
            is_reversed: false,
            spans: vec![Span {
                output: 0,
                outputs,
                output_step: 1,
                input: 0,
                kernel: 0,
                taps: kernel,
            }],
        }
    }

    fn of_window(window: &Window, axis: &WindowAxis) -> Option<Self> {
        let (stride, dilation) = (axis.stride as usize, axis.dilation as usize);
        let outputs = axis.output as usize;
        let base = Self::whole(axis.input as usize, outputs, axis.kernel as usize);
        let mut this = if window.is_transposed {
            Self { kernel_step: stride, is_reversed: true, ..base }
        } else {
            Self { input_step: stride, tap_step: dilation, ..base }
        };
        this.spans.clear();
        let output_step = if window.is_transposed { stride } else { 1 };
        // A large stride leaves gaps of outputs without taps. Where those are longer than a phase,
        // a span for each gap makes fewer regions than one for each of their phases.
        let joins_gaps = output_step.saturating_sub(this.kernel) > this.inputs;
        let phases = (0..output_step.min(this.outputs))
            .flat_map(|phase| (phase..outputs).step_by(output_step));
        for output in phases {
            let span = Span { output_step, ..this.span_at(window, axis, output) };
            if span.taps > 0 || !joins_gaps {
                this.append(span)?;
            }
        }
        for output in (0..this.outputs).take_while(|_| joins_gaps) {
            let span = this.span_at(window, axis, output);
            if span.taps == 0 {
                this.append(span)?;
            }
        }
        Some(this)
    }

    /// Adds one output, to the last span if it continues that. `None` if there are too many spans.
    fn append(&mut self, span: Span) -> Option<()> {
        let is_continued = |last: &&mut Span| {
            (last.kernel, last.taps, last.output_step) == (span.kernel, span.taps, span.output_step)
                && last.output + last.outputs * last.output_step == span.output
        };
        match self.spans.last_mut().filter(is_continued) {
            Some(last) => last.outputs += 1,
            None => self.spans.push(span),
        }
        (self.spans.len() <= MOST_SPANS).then_some(())
    }

    /// The span of one output.
    fn span_at(&self, window: &Window, axis: &WindowAxis, output: usize) -> Span {
        let tap = |k| Some((k as usize, window.input_at(axis, output as i64, k)?));
        let mut taps = window.reach(axis, output as i64).filter_map(tap);
        let empty = Span { output, outputs: 1, output_step: 1, input: 0, kernel: 0, taps: 0 };
        let Some(first) = taps.next() else { return empty };
        let last = taps.next_back().unwrap_or(first);
        let taps = (last.0 - first.0) / self.kernel_step + 1;
        Span { input: first.1.min(last.1), kernel: first.0, taps, ..empty }
    }

    /// The kernel position of a span's tap, and its distance from the lowest input position.
    fn tap(&self, span: &Span, tap: usize) -> (usize, usize) {
        let steps = if self.is_reversed { span.taps - 1 - tap } else { tap };
        (span.kernel + tap * self.kernel_step, steps * self.tap_step)
    }
}

/// Taps that are neighbours in the kernel and in the input. Offsets leave out channels.
#[derive(Clone, Copy)]
pub(super) struct Taps {
    pub kernel: usize,
    /// From the output's origin.
    pub input: usize,
    pub count: usize,
}

/// Some outputs of one region: the rows of a tile.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    spans: [u32; AXES],
    /// Counted in row-major order within the region.
    first: usize,
    pub rows: usize,
}

/// Tasks that together cover each output once.
pub(super) struct Pieces {
    /// One piece per task, roughly in the output's order. If `None`, each task is a whole region.
    listed: Option<Vec<Piece>>,
    pub tasks: usize,
    most_rows: usize,
    multiple: usize,
}

impl Pieces {
    pub fn bytes(&self) -> usize {
        self.listed.as_deref().map_or(0, size_of_val)
    }
}

pub(super) struct Regions([AxisSpans; AXES]);

impl Regions {
    /// `None` if an axis has too many spans.
    pub fn of_window(window: &Window) -> Option<Self> {
        let spatial = window.axes.iter().map(|axis| AxisSpans::of_window(window, axis));
        let axes = [Some(AxisSpans::plain(window.batches as usize))].into_iter().chain(spatial);
        Some(Self::new(axes.collect::<Option<_>>()?))
    }

    /// `rows` outputs, each of which reads the next `taps` input positions.
    pub fn of_lines(rows: usize, taps: usize) -> Self {
        Self::new(vec![AxisSpans { input_step: taps, ..AxisSpans::whole(rows * taps, rows, taps) }])
    }

    fn new(mut axes: Vec<AxisSpans>) -> Self {
        axes.splice(..0, (axes.len()..AXES).map(|_| AxisSpans::plain(1)));
        Self(axes.try_into().unwrap_or_else(|_| unreachable!("no window has more axes")))
    }

    /// The number of positions in the input, the output and the kernel.
    pub fn sizes(&self) -> [usize; 3] {
        let times = |[i, o, k]: [usize; 3], a: &AxisSpans| {
            [i * a.inputs, o * a.outputs, k.saturating_mul(a.kernel)]
        };
        self.0.iter().fold([1; 3], times)
    }

    /// Whether any output leaves out a tap.
    pub fn has_padding(&self) -> bool {
        self.0.iter().any(|axis| axis.spans.iter().any(|span| span.taps < axis.kernel))
    }

    /// Covers each output once with pieces of at most `most_rows`, which must be a multiple of
    /// `multiple`. So is the size of every piece but the last of a region.
    pub fn pieces(&self, most_rows: usize, multiple: usize) -> Pieces {
        let regions = self.0.iter().map(|axis| axis.spans.len()).product();
        let listed = (regions <= MOST_LISTED_REGIONS).then(|| {
            let mut pieces: Vec<_> =
                (0..regions).flat_map(|region| self.split(region, most_rows, multiple)).collect();
            pieces.sort_by_cached_key(|piece| self.offsets(piece, self.first_position(piece)).0);
            pieces
        });
        Pieces { tasks: listed.as_ref().map_or(regions, Vec::len), listed, most_rows, multiple }
    }

    /// The pieces of one region.
    fn split(
        &self,
        region: usize,
        most_rows: usize,
        multiple: usize,
    ) -> impl Iterator<Item = Piece> {
        let (mut spans, mut rest, mut outputs) = ([0; AXES], region, 1);
        for (span, axis) in spans.iter_mut().zip(&self.0).rev() {
            let index = rest % axis.spans.len();
            (*span, rest) = (index as u32, rest / axis.spans.len());
            outputs *= axis.spans[index].outputs;
        }
        let size = outputs.div_ceil(outputs.div_ceil(most_rows)).next_multiple_of(multiple);
        (0..outputs).step_by(size).map(move |first| Piece {
            spans,
            first,
            rows: size.min(outputs - first),
        })
    }

    /// Visits the pieces of one task.
    #[inline]
    pub fn visit(
        &self,
        pieces: &Pieces,
        task: usize,
        interrupt: &Interrupt,
        mut visit: impl FnMut(&Piece),
    ) {
        if let Some(listed) = &pieces.listed {
            return visit(&listed[task]);
        }
        let split = self.split(task, pieces.most_rows, pieces.multiple);
        split.take_while(|_| !interrupt.poll()).for_each(|piece| visit(&piece));
    }

    fn spans(&self, piece: &Piece) -> [&Span; AXES] {
        std::array::from_fn(|axis| &self.0[axis].spans[piece.spans[axis] as usize])
    }

    fn first_position(&self, piece: &Piece) -> [usize; AXES] {
        let (mut position, mut rest) = ([0; AXES], piece.first);
        for (coordinate, span) in position.iter_mut().zip(self.spans(piece)).rev() {
            if rest > 0 {
                (*coordinate, rest) = (rest % span.outputs, rest / span.outputs);
            }
        }
        position
    }

    /// The offset of the output at a position within a region, and of its origin in the input.
    #[inline]
    fn offsets(&self, piece: &Piece, position: [usize; AXES]) -> (usize, usize) {
        let (mut output, mut input) = (0, 0);
        for ((axis, span), i) in self.0.iter().zip(self.spans(piece)).zip(position) {
            output = output * axis.outputs + span.output + i * span.output_step;
            input = input * axis.inputs + span.input + i * axis.input_step;
        }
        (output, input)
    }

    /// Gives each row of a piece its offset in the output, and its origin in the input.
    pub fn rows(&self, piece: &Piece, outputs: &mut [usize], origins: &mut [usize]) {
        let (output_step, input_step) =
            (self.spans(piece)[AXES - 1].output_step, self.input_step());
        let mut row = 0;
        self.lines(piece, |output, origin, count| {
            for i in 0..count {
                outputs[row + i] = output + i * output_step;
                origins[row + i] = origin + i * input_step;
            }
            row += count;
        });
    }

    /// The step in the input between outputs that are neighbours in a line.
    pub fn input_step(&self) -> usize {
        self.0[AXES - 1].input_step
    }

    /// Visits each line of a piece's rows along the last axis, with its first output, the origin
    /// of that, and its length.
    #[inline]
    pub fn lines(&self, piece: &Piece, mut visit: impl FnMut(usize, usize, usize)) {
        let spans = self.spans(piece);
        let (mut position, mut row) = (self.first_position(piece), 0);
        while row < piece.rows {
            let (output, origin) = self.offsets(piece, position);
            let count = (spans[AXES - 1].outputs - position[AXES - 1]).min(piece.rows - row);
            visit(output, origin, count);
            row += count;
            position[AXES - 1] = 0;
            for axis in (0..AXES - 1).rev() {
                position[axis] += 1;
                if position[axis] < spans[axis].outputs {
                    break;
                }
                position[axis] = 0;
            }
        }
    }

    /// Visits the taps of a piece's rows, in the kernel's row-major order.
    pub fn taps(&self, piece: &Piece, mut visit: impl FnMut(Taps)) {
        let ([_, depth, height, width], [_, d, h, w]) = (&self.0, self.spans(piece));
        let are_neighbours = width.kernel_step == 1 && width.tap_step == 1 && !width.is_reversed;
        let (runs, count) = if are_neighbours { (w.taps.min(1), w.taps) } else { (w.taps, 1) };
        for (kd, id) in (0..d.taps).map(|tap| depth.tap(d, tap)) {
            for (kh, ih) in (0..h.taps).map(|tap| height.tap(h, tap)) {
                for (kw, iw) in (0..runs).map(|tap| width.tap(w, tap)) {
                    let kernel = (kd * height.kernel + kh) * width.kernel + kw;
                    let input = (id * height.inputs + ih) * width.inputs + iw;
                    visit(Taps { kernel, input, count });
                }
            }
        }
    }
}
