//! Running a schedule, wherever its tensors live.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::HumanBytes;

use super::{LEAST_COUNTED, Schedule, Step};
use crate::error::{Error, Fault, FaultKind, Quoted, Result};
use crate::exec::interrupt::Interrupt;
use crate::exec::{Options, Program, Run, Timing};
use crate::graph::{Block, Graph, GraphNode, Value, ValueId};
use crate::ops::spec::Kind;
use crate::tensor::{Tensor, memory};

/// What holds a run's tensors and runs its kernels: the host, a device, or the verifier's model.
pub(crate) trait Processor<K> {
    /// A tensor as the processor holds it. A clone shares the elements.
    type Buffer: Clone;

    fn upload(&mut self, tensor: &Tensor) -> Result<Self::Buffer>;

    /// The buffer of a constant that the processor keeps between runs, and so need not upload.
    fn resident_constant(&self, _block: usize, _id: ValueId) -> Option<Self::Buffer> {
        None
    }

    fn download(&mut self, value: &Value, buffer: &Self::Buffer) -> Result<Tensor>;

    /// The step's outputs, or `None` to have its nodes evaluated instead: for example when a rule
    /// is broken, since `eval` can name the element.
    fn launch(
        &mut self,
        kernel: &K,
        step: &Step<K>,
        frame: &mut Frame<Self::Buffer>,
        run: &mut Run,
    ) -> Result<Option<Vec<Self::Buffer>>>;

    /// If the processor has a clock of its own, how long the kernels since the last call took.
    fn kernel_time(&mut self) -> Result<Option<Duration>> {
        Ok(None)
    }
}

/// [`Processor::launch`] for the host.
type Launch<'a, K> =
    dyn FnMut(&K, &Step<K>, &Frame<Tensor>, &mut Run) -> Result<Option<Vec<Tensor>>> + 'a;

/// The processor for tensors in the host's memory.
pub(in crate::exec) struct Host<'a, K>(pub Box<Launch<'a, K>>);

impl Host<'_, ()> {
    pub fn without_kernels() -> Self {
        Self(Box::new(|_, _, _, _| Ok(None)))
    }
}

impl<K> Processor<K> for Host<'_, K> {
    type Buffer = Tensor;

    fn upload(&mut self, tensor: &Tensor) -> Result<Tensor> {
        Ok(tensor.clone())
    }

    fn download(&mut self, _: &Value, tensor: &Tensor) -> Result<Tensor> {
        Ok(tensor.clone())
    }

    fn launch(
        &mut self,
        kernel: &K,
        step: &Step<K>,
        frame: &mut Frame<Tensor>,
        run: &mut Run,
    ) -> Result<Option<Vec<Tensor>>> {
        self.0(kernel, step, frame, run)
    }
}

/// The buffers of one call of a block.
pub(crate) struct Frame<'a, B> {
    /// The block's position in the graph.
    pub position: usize,
    pub block: &'a Block,
    /// The variables that have a value, by name. All the frames of a run share them.
    pub variables: &'a mut BTreeMap<String, B>,
    values: Vec<Option<B>>,
}

impl<B: Clone> Frame<'_, B> {
    /// A value's buffer. A constant has none, and nor has a variable that was never written.
    pub fn get(&self, id: ValueId) -> Option<&B> {
        match &self.block[id] {
            value if value.variable.is_some() => self.variables.get(&value.name),
            _ => self.values[id.index()].as_ref(),
        }
    }

    /// The buffers of values that have been written, or are constants.
    pub fn buffers<K>(
        &self,
        processor: &mut impl Processor<K, Buffer = B>,
        ids: &[ValueId],
    ) -> Result<Vec<B>> {
        let buffer = |&id: &ValueId| {
            let held =
                self.get(id).cloned().or_else(|| processor.resident_constant(self.position, id));
            held.map_or_else(|| processor.upload(self.constant(id)?), Ok)
        };
        ids.iter().map(buffer).collect()
    }

    fn constant(&self, id: ValueId) -> Result<&Tensor> {
        self.block[id].constant().ok_or_else(|| unwritten(&self.block[id]).into())
    }

    fn first_unwritten(&self, ids: &[ValueId]) -> Option<&Value> {
        let mut variables = ids.iter().map(|&id| &self.block[id]).filter(|v| v.variable.is_some());
        variables.find(|variable| !self.variables.contains_key(&variable.name))
    }

    fn write(&mut self, ids: &[ValueId], buffers: Vec<B>) {
        for (&id, buffer) in ids.iter().zip(buffers) {
            match self.block[id].variable {
                Some(_) => drop(self.variables.insert(self.block[id].name.clone(), buffer)),
                None => self.values[id.index()] = Some(buffer),
            }
        }
    }
}

impl Frame<'_, Tensor> {
    /// A step's inputs.
    pub fn tensors(&self, ids: &[ValueId]) -> Vec<&Tensor> {
        let tensor = |&id: &ValueId| self.get(id).or(self.block[id].constant());
        ids.iter().map(|id| tensor(id).expect("steps are in order")).collect()
    }
}

pub(in crate::exec) fn unwritten(variable: &Value) -> Fault {
    let message = format!("variable {} is read before it has a value", Quoted(&variable.name));
    Fault { kind: FaultKind::Unpredictable, ..Fault::of_graph("variable_written", message) }
}

impl<K> Schedule<K> {
    /// The main block's outputs. The run gets the variables as they are in the end.
    pub fn run<P: Processor<K>>(
        &self,
        processor: &mut P,
        inputs: &[Tensor],
        run: &mut Run,
    ) -> Result<Vec<Tensor>> {
        let graph = run.program().graph();
        let inputs = inputs.iter().map(|input| processor.upload(input)).collect::<Result<_>>()?;
        let mut variables = upload_variables(processor, run)?;
        let outputs = self.call(processor, 0, inputs, &mut variables, run)?;
        for (name, buffer) in &variables {
            let variable = graph.variable(name)?;
            run.write_variable(variable, processor.download(variable, buffer)?);
        }
        graph
            .outputs()
            .zip(outputs)
            .map(|(value, buffer)| processor.download(value, &buffer))
            .collect()
    }

    /// Runs the block at `position`.
    fn call<P: Processor<K>>(
        &self,
        processor: &mut P,
        position: usize,
        inputs: Vec<P::Buffer>,
        variables: &mut BTreeMap<String, P::Buffer>,
        run: &mut Run,
    ) -> Result<Vec<P::Buffer>> {
        let block = &run.program().graph().blocks()[position];
        let mut frame =
            Frame { position, block, variables, values: vec![None; block.values.len()] };
        frame.write(&block.inputs, inputs);
        for step in &self.blocks[position] {
            run.check_interrupt()?;
            let start =
                run.timings.as_ref().map(|_| processor.kernel_time().map(|_| Instant::now()));
            let launched = match &step.kernel {
                Some(kernel) if frame.first_unwritten(&step.inputs).is_none() => {
                    processor.launch(kernel, step, &mut frame, run)?
                }
                _ => None,
            };
            let has_kernel = launched.is_some();
            match launched {
                Some(outputs) => frame.write(step.outputs(block), outputs),
                None => self.evaluate_step(processor, step, &mut frame, run)?,
            }
            step.freed.iter().for_each(|id| frame.values[id.index()] = None);
            if let (Some(start), Some(timings)) = (start.transpose()?, &mut run.timings) {
                let duration = processor.kernel_time()?.unwrap_or_else(|| start.elapsed());
                let nodes = step.nodes.clone();
                timings.push(Timing { block: position, nodes, duration, has_kernel });
            }
        }
        frame.buffers(processor, &block.outputs)
    }

    /// Runs a step's nodes one by one, without its kernel.
    fn evaluate_step<P: Processor<K>>(
        &self,
        processor: &mut P,
        step: &Step<K>,
        frame: &mut Frame<P::Buffer>,
        run: &mut Run,
    ) -> Result<()> {
        let (block, mode) = (frame.block, run.program().options().mode);
        // The values between the nodes, which a kernel would not have stored.
        let mut inner: Vec<ValueId> = Vec::new();
        for (i, &position) in step.nodes.iter().enumerate() {
            let (node, later) = (&block.nodes[position], &step.nodes[i + 1..]);
            if let Some(variable) = frame.first_unwritten(&node.inputs) {
                return Err(node.blame(block, unwritten(variable)));
            }
            if !later.is_empty() {
                inner.extend(&node.outputs);
            }
            let outputs = if node.op.kind().is_control_flow() {
                let inputs = frame.buffers(processor, &node.inputs)?;
                self.control_flow(processor, (block, node), inputs, frame.variables, run)?
            } else {
                let tensor = |&id: &ValueId| match frame.get(id) {
                    Some(buffer) => processor.download(&block[id], buffer),
                    None => frame.constant(id).cloned(),
                };
                let inputs = node.inputs.iter().map(tensor).collect::<Result<Vec<_>>>()?;
                let room = step.room.saturating_sub(block.bytes_of(&inner, mode));
                let outputs = evaluate(run, block, node, &inputs.iter().collect::<Vec<_>>(), room)?;
                outputs.iter().map(|output| processor.upload(output)).collect::<Result<_>>()?
            };
            frame.write(&node.outputs, outputs);
            let is_spent =
                |id: &mut ValueId| later.iter().all(|&n| !block.nodes[n].inputs.contains(id));
            inner.extract_if(.., is_spent).for_each(|id| frame.values[id.index()] = None);
        }
        Ok(())
    }

    /// The outputs of a branch or a loop.
    pub fn control_flow<P: Processor<K>>(
        &self,
        processor: &mut P,
        (block, node): (&Block, &GraphNode),
        mut list: Vec<P::Buffer>,
        variables: &mut BTreeMap<String, P::Buffer>,
        run: &mut Run,
    ) -> Result<Vec<P::Buffer>> {
        let (graph, names) = (run.program().graph(), node.called_blocks());
        let [first, second] =
            [0, 1].map(|i| graph.block_position(names[i]).expect("the graph is linked"));
        let holds = |processor: &mut P, value, buffer: &P::Buffer| {
            processor.download(value, buffer).map(|condition| condition.at::<i64>(0) != 0)
        };
        if node.op.kind() == Kind::Branch {
            let condition = list.remove(0);
            let chosen =
                if holds(processor, &block[node.inputs[0]], &condition)? { first } else { second };
            run.count_iteration(block, node)?;
            return self.call(processor, chosen, list, variables, run);
        }
        let test = &graph.blocks()[first];
        loop {
            let condition = self.call(processor, first, list.clone(), variables, run)?;
            if !holds(processor, &test[test.outputs[0]], &condition[0])? {
                return Ok(list);
            }
            run.count_iteration(block, node)?;
            list = self.call(processor, second, list, variables, run)?;
        }
    }
}

fn upload_variables<K, P: Processor<K>>(
    processor: &mut P,
    run: &Run,
) -> Result<BTreeMap<String, P::Buffer>> {
    run.variables
        .iter()
        .map(|(name, tensor)| Ok((name.clone(), processor.upload(tensor)?)))
        .collect()
}

/// Takes a graph whose shapes are all known through `processor`, node by node, and gives the buffers
/// of its outputs. The variables start from their values in the graph.
pub(crate) fn interpret<P: Processor<()>>(
    graph: &Graph,
    options: &Options,
    processor: &mut P,
    inputs: Vec<P::Buffer>,
) -> Result<Vec<P::Buffer>> {
    let program = Program::new(graph.clone(), options.clone());
    let interrupt = Interrupt::new(options, &|| false);
    let mut run = Run::new(&program, graph.initial_variables(), false, &interrupt);
    let mut variables = upload_variables(processor, &run)?;
    program.node_by_node().call(processor, 0, inputs, &mut variables, &mut run)
}

/// Calls the `eval` of a node that calls no block, if its working space fits in `room`.
pub(in crate::exec) fn evaluate(
    run: &Run,
    block: &Block,
    node: &GraphNode,
    inputs: &[&Tensor],
    room: u64,
) -> Result<Vec<Tensor>> {
    let (operands, options) = (run.program().operands(block, node), run.program().options());
    let working = node.op.working_bytes(&operands, inputs, options.mode);
    if working > room.max(LEAST_COUNTED) {
        let [working, limit, room] = [working, options.limits.memory, room].map(HumanBytes);
        return Err(Error::Limit(format!(
            "{} needs {working} of working space, but the memory limit of {limit} leaves {room}",
            node.describe(block)
        )));
    }
    let shares = node.op.kind().shares_bytes();
    let made = if shares { 0 } else { block.bytes_of(&node.outputs, options.mode) };
    memory::require(working.saturating_add(made) as usize)?;
    let result = node.eval(operands, inputs, options.mode, &|| run.check_interrupt());
    result.map_err(|stop| node.error(block, stop))
}
