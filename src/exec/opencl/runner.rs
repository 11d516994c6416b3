//! The device as the scheduler's processor. The host steers; the tensors stay where they are.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use super::check;
use super::driver::{Buffer, Kernel, Queue};
use super::launch::Argument;
use super::steps::{Action, Constants, Steps};
use crate::error::{Fault, Result};
use crate::exec::{Frame, Processor, Run, Step};
use crate::graph::{Value, ValueId};
use crate::ops::spec;
use crate::tensor::{Tensor, element_count};

/// How often a run looks at what the device has done.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// Only when it needs a value. A broken `REQUIRE` gives a fault that names nothing.
    Fast,
    /// After each step, which is one node, so that the reference can name what it broke.
    Careful,
    /// As `Careful`, and each node's outputs are compared with the reference's.
    Checked,
}

type Buffers = Vec<Arc<Buffer>>;
type DeviceFrame<'a> = Frame<'a, Arc<Buffer>>;

pub(super) struct Runner<'a> {
    queue: &'a Queue,
    constants: &'a Constants,
    /// The word in which kernels report a broken `REQUIRE`.
    status: &'a Arc<Buffer>,
    pace: Pace,
    /// Whether a kernel was enqueued since the status was read, and since the clock was.
    is_status_stale: bool,
    is_clock_stale: bool,
}

fn shape(value: &Value) -> &[usize] {
    value.shape.as_static().expect("a prepared graph has no unknown shape")
}

impl Processor<Action> for Runner<'_> {
    type Buffer = Arc<Buffer>;

    fn upload(&mut self, tensor: &Tensor) -> Result<Arc<Buffer>> {
        self.queue.upload(tensor.bytes()).map(Arc::new)
    }

    fn resident_constant(&self, block: usize, id: ValueId) -> Option<Arc<Buffer>> {
        self.constants.get(&(block, id)).cloned()
    }

    /// After a broken rule a tensor means nothing: a loop's condition might never become false.
    fn download(&mut self, value: &Value, buffer: &Arc<Buffer>) -> Result<Tensor> {
        self.require_no_report()?;
        self.download_unchecked(value, buffer)
    }

    fn launch(
        &mut self,
        action: &Action,
        step: &Step<Action>,
        frame: &mut DeviceFrame,
        run: &mut Run,
    ) -> Result<Option<Buffers>> {
        let (block, node) = (frame.block, &frame.block.nodes[step.last()]);
        self.check_late_operands(step, frame, run)?;
        let outputs = match action {
            Action::Share => frame.buffers(self, &node.inputs[..node.outputs.len()])?,
            Action::Launch(kernels) => {
                (self.is_status_stale, self.is_clock_stale) = (true, true);
                self.enqueue(step, kernels, frame)?
            }
        };
        if self.pace != Pace::Fast && self.has_report()? {
            self.eval(frame, step.last(), run)?;
            return Err(check::differs(block, node, "the device finds a rule broken"));
        }
        if self.pace == Pace::Checked {
            let expected =
                self.eval(frame, step.last(), run).map_err(|error| match error.fault() {
                    Some(fault) => {
                        check::differs(block, node, &format!("the device misses {}", fault.rule))
                    }
                    None => error,
                })?;
            for ((&id, buffer), expected) in node.outputs.iter().zip(&outputs).zip(expected) {
                check::output(block, node, &self.download(&block[id], buffer)?, &expected)?;
            }
        }
        Ok(Some(outputs))
    }

    fn kernel_time(&mut self) -> Result<Option<Duration>> {
        Ok(std::mem::take(&mut self.is_clock_stale).then_some(self.queue.take_time()?))
    }
}

impl<'a> Runner<'a> {
    pub fn run(
        queue: &'a Queue,
        steps: &'a Steps,
        status: &'a Arc<Buffer>,
        pace: Pace,
        inputs: &[Tensor],
        run: &mut Run,
    ) -> Result<Vec<Tensor>> {
        let constants = &steps.constants;
        let mut runner =
            Self { queue, constants, status, pace, is_status_stale: false, is_clock_stale: false };
        let outputs = steps.schedule.run(&mut runner, inputs, run)?;
        runner.require_no_report().map(|()| outputs)
    }

    /// The buffer in which a step's kernels make the output `id`.
    fn output_buffer(
        &self,
        step: &Step<Action>,
        kernels: &[Kernel],
        frame: &DeviceFrame,
        id: ValueId,
    ) -> Result<Arc<Buffer>> {
        let mut arguments = kernels.iter().flat_map(|kernel| &kernel.buffers);
        let updated = arguments.find_map(|(_, argument)| match *argument {
            Argument::Updated { input, output } if output == id => Some(input),
            _ => None,
        });
        let Some(input) = updated else {
            let value = &frame.block[id];
            let bytes = element_count(shape(value)) * value.dtype.width();
            return self.queue.allocate(bytes).map(Arc::new);
        };
        let (buffer, operands) = (self.read(frame, input), &frame.block.nodes[step.last()].inputs);
        // At the other paces the reference may still be given the input.
        let is_spent = self.pace == Pace::Fast
            && step.freed.contains(&input)
            && frame.block[input].variable.is_none()
            && operands.iter().filter(|&&operand| operand == input).count() == 1
            && Arc::strong_count(buffer) == 1;
        if is_spent { Ok(Arc::clone(buffer)) } else { self.queue.duplicate(buffer).map(Arc::new) }
    }

    fn enqueue(
        &self,
        step: &Step<Action>,
        kernels: &[Kernel],
        frame: &DeviceFrame,
    ) -> Result<Buffers> {
        let node = &frame.block.nodes[step.last()];
        let outputs = node.outputs.iter().map(|&id| self.output_buffer(step, kernels, frame, id));
        let outputs: Buffers = outputs.collect::<Result<_>>()?;
        let mut scratch = HashMap::new();
        for kernel in kernels {
            let mut buffers = Vec::with_capacity(kernel.buffers.len());
            for (_, argument) in &kernel.buffers {
                let buffer = match *argument {
                    Argument::Input(id) => Some(self.read(frame, id)),
                    Argument::Output(id) | Argument::Updated { output: id, .. } => {
                        node.outputs.iter().position(|&output| output == id).map(|i| &outputs[i])
                    }
                    Argument::Scratch { id, bytes } => Some(&*match scratch.entry(id) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => entry.insert(Arc::new(self.queue.allocate(bytes)?)),
                    }),
                    Argument::Status => Some(self.status),
                    Argument::Table(_) | Argument::Words(_) => None,
                };
                buffers.extend(buffer.cloned());
            }
            self.queue.launch(kernel, &buffers)?;
        }
        Ok(outputs)
    }

    /// With EXT-DYNAMIC, operands such as a zero point are seen for the first time now. The kernels
    /// read them from the device, but rely on their rules.
    fn check_late_operands(
        &mut self,
        step: &Step<Action>,
        frame: &DeviceFrame,
        run: &Run,
    ) -> Result<()> {
        let block = frame.block;
        for node in step.nodes.iter().map(|&position| &block.nodes[position]) {
            let arguments = spec::Argument::assign(node.op.operator().inputs, node.inputs.len());
            let mut late = Vec::new();
            for (i, (argument, _)) in arguments.into_iter().flatten().enumerate() {
                if argument.is_constant && block[node.inputs[i]].constant().is_none() {
                    self.require_no_report()?;
                    late.push((i, self.tensor(frame, node.inputs[i])?));
                }
            }
            if !late.is_empty() {
                let mut operands = run.program().operands(block, node);
                late.iter().for_each(|(i, tensor)| operands.inputs[*i].value = Some(tensor));
                node.op.check_values(&operands).map_err(|stop| node.error(block, stop))?;
            }
        }
        Ok(())
    }

    /// Whether a kernel has seen a `REQUIRE` fail.
    fn has_report(&mut self) -> Result<bool> {
        let mut word = [0; 4];
        if self.is_status_stale {
            self.queue.download(self.status, &mut word)?;
        }
        self.is_status_stale = word != [0; 4];
        Ok(self.is_status_stale)
    }

    fn require_no_report(&mut self) -> Result<()> {
        if self.has_report()? {
            return Err(Fault::of_graph("on_device", "a kernel finds a rule broken".into()).into());
        }
        Ok(())
    }

    /// The reference's outputs for a node, on the inputs that the device has.
    fn eval(&self, frame: &DeviceFrame, node: usize, run: &mut Run) -> Result<Vec<Tensor>> {
        let inputs = frame.block.nodes[node].inputs.iter().map(|&id| self.tensor(frame, id));
        let inputs: Vec<Tensor> = inputs.collect::<Result<_>>()?;
        run.eval(frame.position, node, &inputs.iter().collect::<Vec<_>>())
    }

    fn read<'b>(&'b self, frame: &'b DeviceFrame, id: ValueId) -> &'b Arc<Buffer> {
        let constant = || self.constants.get(&(frame.position, id));
        frame.get(id).or_else(constant).expect("steps are in order, and their constants uploaded")
    }

    /// A value on the host.
    fn tensor(&self, frame: &DeviceFrame, id: ValueId) -> Result<Tensor> {
        match frame.block[id].constant() {
            Some(constant) => Ok(constant.clone()),
            None => self.download_unchecked(&frame.block[id], self.read(frame, id)),
        }
    }

    fn download_unchecked(&self, value: &Value, buffer: &Buffer) -> Result<Tensor> {
        Tensor::try_filled(value.dtype, shape(value), |bytes| self.queue.download(buffer, bytes))
    }
}
