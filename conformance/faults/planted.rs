//! An executor that is right but for some faults.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tosa_oracle::{Block, Executor, Graph, Plan, Program, Result, Run, Tensor, ValueId};

use crate::catalogue::Fault;
use crate::site::{Place, Site};

/// The right outputs of one test's nodes, which the faults that are tried on it share.
pub type Memo = Arc<Mutex<HashMap<usize, Vec<Tensor>>>>;

/// Whether the fault can strike at a node of the main block, as far as is known without data.
/// Where sizes are unknown, nothing is.
pub fn has_site(fault: &Fault, graph: &Graph) -> bool {
    let block = graph.main();
    block.values.iter().any(|value| value.shape.as_static().is_none())
        || block.computed_nodes().any(|(position, _)| fault.applies(&Place { block, position }))
}

#[derive(Clone)]
pub struct Planted {
    faults: Vec<&'static Fault>,
    memo: Option<Memo>,
    has_struck: Arc<AtomicBool>,
}

impl Planted {
    /// Without a `memo`, it can run any graph on any inputs.
    pub fn new(fault: &'static Fault, memo: Option<&Memo>) -> Self {
        Self { memo: memo.cloned(), ..Self::several(vec![fault]) }
    }

    pub fn several(faults: Vec<&'static Fault>) -> Self {
        Self { faults, memo: None, has_struck: Arc::default() }
    }

    /// Whether any node has given other bits than the right ones.
    pub fn has_struck(&self) -> bool {
        self.has_struck.load(Relaxed)
    }

    fn right(&self, position: usize, inputs: &[&Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let Some(memo) = self.memo.as_ref().filter(|_| !self.has_struck()) else {
            return run.eval(0, position, inputs);
        };
        let mut memo = memo.lock().expect("a panic ends the program");
        if let Some(outputs) = memo.get(&position) {
            return Ok(outputs.clone());
        }
        let outputs = run.eval(0, position, inputs)?;
        memo.insert(position, outputs.clone());
        Ok(outputs)
    }
}

impl Executor for Planted {
    fn name(&self) -> &str {
        self.faults[0].name
    }

    fn prepare(&self, _: &Arc<Program>) -> Result<Box<dyn Plan>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plan for Planted {
    fn run(&self, inputs: &[Tensor], run: &mut Run) -> Result<Vec<Tensor>> {
        let block = run.program().graph().main();
        let mut values = bind(block, inputs);
        for (position, node) in block.computed_nodes() {
            let operands = read(&values, &node.inputs);
            let mut outputs = self.right(position, &operands.iter().collect::<Vec<_>>(), run)?;
            let place = Place { block, position };
            for fault in self.faults.iter().filter(|fault| fault.applies(&place)) {
                let site = Site {
                    place,
                    values: &values,
                    right: &outputs,
                    run: &RefCell::new(run.clone()),
                };
                let fits = |wrong: &Tensor| {
                    (wrong.dtype(), wrong.shape()) == (outputs[0].dtype(), outputs[0].shape())
                };
                if let Some(wrong) =
                    (fault.wrong)(&site).filter(|wrong| fits(wrong) && *wrong != outputs[0])
                {
                    outputs[0] = wrong;
                    self.has_struck.store(true, Relaxed);
                }
            }
            write(&mut values, &node.outputs, outputs);
        }
        Ok(read(&values, &block.outputs))
    }
}

/// The values of a block that are known before it runs. A variable starts as its initial value.
pub fn bind(block: &Block, inputs: &[Tensor]) -> Vec<Option<Tensor>> {
    let mut values: Vec<_> = block.values.iter().map(|value| value.data.clone()).collect();
    write(&mut values, &block.inputs, inputs.to_vec());
    values
}

pub fn read(values: &[Option<Tensor>], ids: &[ValueId]) -> Vec<Tensor> {
    ids.iter().filter_map(|id| values[id.index()].clone()).collect()
}

pub fn write(values: &mut [Option<Tensor>], ids: &[ValueId], tensors: Vec<Tensor>) {
    ids.iter().zip(tensors).for_each(|(id, tensor)| values[id.index()] = Some(tensor));
}
