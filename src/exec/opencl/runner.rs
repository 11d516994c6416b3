//! One run on the device. The host steers control flow; the tensors stay where they are.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Instant;

use super::check;
use super::driver::{Buffer, Kernel, Queue};
use super::launch::Argument;
use super::steps::{Action, Step, Steps};
use crate::error::{Error, Fault, Result};
use crate::exec::{Run, Timing};
use crate::graph::{Block, GraphNode, Value, ValueId};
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

/// The tensors of one call of a block.
struct Frame<'p> {
    position: usize,
    block: &'p Block,
    values: Vec<Option<Arc<Buffer>>>,
}

pub(super) struct Runner<'a, 'p> {
    queue: &'a Queue,
    steps: &'a Steps,
    status: &'a Arc<Buffer>,
    pace: Pace,
    run: &'a mut Run<'p>,
    /// Those that this run has read or written.
    variables: HashMap<&'p str, (&'p Value, Arc<Buffer>)>,
}

fn shape(value: &Value) -> &[usize] {
    value.shape.as_static().expect("a prepared graph has no unknown shape")
}

impl<'a, 'p> Runner<'a, 'p> {
    pub fn new(
        queue: &'a Queue,
        steps: &'a Steps,
        status: &'a Arc<Buffer>,
        pace: Pace,
        run: &'a mut Run<'p>,
    ) -> Self {
        Self { queue, steps, status, pace, run, variables: HashMap::new() }
    }

    pub fn run(mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let outputs = self.block(0, self.upload(inputs)?)?;
        self.require_no_report()?;
        for (variable, buffer) in self.variables.values() {
            let data = self.download(variable, buffer)?;
            self.run.write_variable(variable, data);
        }
        let values = self.run.program().graph().outputs();
        values.zip(outputs).map(|(value, buffer)| self.download(value, &buffer)).collect()
    }

    fn block(&mut self, position: usize, inputs: Buffers) -> Result<Buffers> {
        let (block, steps) =
            (&self.run.program().graph().blocks()[position], &self.steps.blocks[position]);
        let mut frame = Frame { position, block, values: steps.constants.clone() };
        self.write(&mut frame, &block.inputs, inputs);
        for step in &steps.steps {
            self.run.check_interrupt()?;
            if self.run.timings.is_some() {
                self.queue.take_time()?;
            }
            let start = Instant::now();
            for node in step.nodes.iter().map(|&position| &block.nodes[position]) {
                self.load_variables(block, &node.inputs).map_err(|error| match error {
                    Error::Fault(fault) => node.blame(block, *fault),
                    other => other,
                })?;
            }
            let outputs = self.step(step, &frame)?;
            self.write(&mut frame, &block.nodes[step.last()].outputs, outputs);
            step.freed.iter().for_each(|id| frame.values[id.index()] = None);
            if let Some(timings) = &mut self.run.timings {
                let on_device = self.queue.take_time()?;
                let is_launched = matches!(step.action, Action::Launch(_));
                let duration = if is_launched { on_device } else { start.elapsed() };
                timings.push(Timing { block: position, nodes: step.nodes.clone(), duration });
            }
        }
        self.load_variables(block, &block.outputs)?;
        Ok(self.read_all(&frame, &block.outputs))
    }

    fn step(&mut self, step: &Step, frame: &Frame) -> Result<Buffers> {
        let node = &frame.block.nodes[step.last()];
        let outputs = match &step.action {
            Action::CondIf => return self.cond_if(frame, node),
            Action::WhileLoop => return self.while_loop(frame, node),
            Action::Host => {
                self.require_no_report()?;
                let outputs = self.eval(frame, step.last())?;
                return self.upload(&outputs);
            }
            Action::Share => {
                self.check_late_operands(step, frame)?;
                self.read_all(frame, &node.inputs[..node.outputs.len()])
            }
            Action::Launch(kernels) => {
                self.check_late_operands(step, frame)?;
                self.launch(step, kernels, frame)?
            }
        };
        if self.pace != Pace::Fast && self.has_report()? {
            self.eval(frame, step.last())?;
            return Err(check::differs(frame.block, node, "the device finds a rule broken"));
        }
        if self.pace == Pace::Checked {
            self.compare(frame, step.last(), &outputs)?;
        }
        Ok(outputs)
    }

    /// The buffer in which a step's kernels make the output `id`.
    fn output_buffer(
        &self,
        step: &Step,
        kernels: &[(Kernel, Buffers)],
        frame: &Frame,
        id: ValueId,
    ) -> Result<Arc<Buffer>> {
        let mut arguments = kernels.iter().flat_map(|(kernel, _)| &kernel.buffers);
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

    fn launch(&self, step: &Step, kernels: &[(Kernel, Buffers)], frame: &Frame) -> Result<Buffers> {
        let node = &frame.block.nodes[step.last()];
        let outputs = node.outputs.iter().map(|&id| self.output_buffer(step, kernels, frame, id));
        let outputs: Buffers = outputs.collect::<Result<_>>()?;
        let mut scratch = HashMap::new();
        for (kernel, tables) in kernels {
            let (mut buffers, mut tables) = (Vec::new(), tables.iter());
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
                    Argument::Table(_) => tables.next(),
                    Argument::Status => Some(self.status),
                    Argument::Words(_) => None,
                };
                buffers.extend(buffer.cloned());
            }
            self.queue.launch(kernel, &buffers)?;
        }
        Ok(outputs)
    }

    /// With EXT-DYNAMIC, operands such as a zero point are seen for the first time now. The kernels
    /// read them from the device, but rely on their rules.
    fn check_late_operands(&self, step: &Step, frame: &Frame) -> Result<()> {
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
                let mut operands = self.run.program().operands(block, node);
                late.iter().for_each(|(i, tensor)| operands.inputs[*i].value = Some(tensor));
                node.op.check_values(&operands).map_err(|stop| node.error(block, stop))?;
            }
        }
        Ok(())
    }

    fn cond_if(&mut self, frame: &Frame, node: &GraphNode) -> Result<Buffers> {
        let mut inputs = self.read_all(frame, &node.inputs);
        let (attributes, holds) = (&node.attributes, self.holds(&inputs.remove(0))?);
        let callee = if holds { &attributes.then_graph } else { &attributes.else_graph };
        self.call(frame, node, callee, inputs)
    }

    fn while_loop(&mut self, frame: &Frame, node: &GraphNode) -> Result<Buffers> {
        let mut list = self.read_all(frame, &node.inputs);
        loop {
            let condition = self.call(frame, node, &node.attributes.cond_graph, list.clone())?;
            if !self.holds(&condition[0])? {
                return Ok(list);
            }
            list = self.call(frame, node, &node.attributes.body_graph, list)?;
        }
    }

    fn call(
        &mut self,
        frame: &Frame,
        node: &GraphNode,
        callee: &str,
        inputs: Buffers,
    ) -> Result<Buffers> {
        self.run.count_call(frame.block, node, callee)?;
        let position = self.run.program().graph().block_position(callee);
        self.block(position.expect("the graph is linked"), inputs)
    }

    fn holds(&self, condition: &Buffer) -> Result<bool> {
        // After a broken rule the condition means nothing, and might never become false.
        self.require_no_report()?;
        let mut byte = [0];
        self.queue.download(condition, &mut byte)?;
        Ok(byte != [0])
    }

    /// Whether a kernel has seen a `REQUIRE` fail.
    fn has_report(&self) -> Result<bool> {
        let mut word = [0; 4];
        self.queue.download(self.status, &mut word)?;
        Ok(word != [0; 4])
    }

    fn require_no_report(&self) -> Result<()> {
        if self.has_report()? {
            return Err(Fault::of_graph("on_device", "a kernel finds a rule broken".into()).into());
        }
        Ok(())
    }

    /// The reference's outputs for a node, on the inputs that the device has.
    fn eval(&mut self, frame: &Frame, node: usize) -> Result<Vec<Tensor>> {
        let inputs = frame.block.nodes[node].inputs.iter().map(|&id| self.tensor(frame, id));
        let inputs: Vec<Tensor> = inputs.collect::<Result<_>>()?;
        self.run.eval(frame.position, node, &inputs.iter().collect::<Vec<_>>())
    }

    fn compare(&mut self, frame: &Frame, position: usize, outputs: &Buffers) -> Result<()> {
        let (block, node) = (frame.block, &frame.block.nodes[position]);
        let expected = self.eval(frame, position).map_err(|error| match error.fault() {
            Some(fault) => {
                check::differs(block, node, &format!("the device misses {}", fault.rule))
            }
            None => error,
        })?;
        for ((&id, buffer), expected) in node.outputs.iter().zip(outputs).zip(expected) {
            check::output(block, node, &self.download(&block[id], buffer)?, &expected)?;
        }
        Ok(())
    }

    /// Brings the variables among `ids` to the device, unless they are there.
    fn load_variables(&mut self, block: &'p Block, ids: &[ValueId]) -> Result<()> {
        for value in ids.iter().map(|&id| &block[id]).filter(|value| value.variable.is_some()) {
            if let Entry::Vacant(entry) = self.variables.entry(&value.name) {
                let buffer = self.queue.upload(self.run.read_variable(value)?.bytes())?;
                entry.insert((value, Arc::new(buffer)));
            }
        }
        Ok(())
    }

    fn read<'b>(&'b self, frame: &'b Frame, id: ValueId) -> &'b Arc<Buffer> {
        match &frame.block[id] {
            value if value.variable.is_some() => &self.variables[&*value.name].1,
            _ => frame.values[id.index()].as_ref().expect("steps are in order"),
        }
    }

    fn read_all(&self, frame: &Frame, ids: &[ValueId]) -> Buffers {
        ids.iter().map(|&id| Arc::clone(self.read(frame, id))).collect()
    }

    fn write(&mut self, frame: &mut Frame<'p>, ids: &[ValueId], buffers: Buffers) {
        for (&id, buffer) in ids.iter().zip(buffers) {
            let value = &frame.block[id];
            if value.variable.is_some() {
                self.variables.insert(&value.name, (value, buffer));
            } else {
                frame.values[id.index()] = Some(buffer);
            }
        }
    }

    /// A value on the host.
    fn tensor(&self, frame: &Frame, id: ValueId) -> Result<Tensor> {
        match frame.block[id].constant() {
            Some(constant) => Ok(constant.clone()),
            None => self.download(&frame.block[id], self.read(frame, id)),
        }
    }

    fn download(&self, value: &Value, buffer: &Buffer) -> Result<Tensor> {
        Tensor::try_filled(value.dtype, shape(value), |bytes| self.queue.download(buffer, bytes))
    }

    fn upload(&self, tensors: &[Tensor]) -> Result<Buffers> {
        tensors.iter().map(|tensor| self.queue.upload(tensor.bytes()).map(Arc::new)).collect()
    }
}
