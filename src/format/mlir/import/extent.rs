//! How large a graph will be, which is found out before any of it is made.
//!
//! Calls are inlined and splats are written out, so a few lines could ask for any amount of memory.

use std::collections::HashMap;

use super::upgrade::is_old;
use crate::error::Quoted;
use crate::format::mlir::elements::MAX_SPLAT_BYTES;
use crate::format::mlir::entry::{Module, body};
use crate::format::mlir::problem::{MAX_NESTING, Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Operation, Role};

/// How many more operands and results inlining can make than the text has.
const MAX_INLINED: usize = 4 << 20;

pub(super) struct Extent<'a> {
    module: &'a Module<'a>,
    /// By the place of each function that has been entered. `None` until it has been left.
    functions: HashMap<usize, Option<Size>>,
    /// The operands and results in the text, each counted once.
    written: usize,
    constant_bytes_left: usize,
    /// Whether any operation is spelt as it was before TOSA 1.0.
    pub is_old: bool,
    /// The module's `tosa.variable`s, and those that older text has within its functions.
    pub variables: Vec<&'a Operation<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    /// The operands and results, with those of a callee counted at each call.
    inlined: usize,
    depth: usize,
}

impl<'a> Extent<'a> {
    /// Checks that `operations` and the module's variables are within the limits.
    pub fn of(module: &'a Module<'a>, operations: &'a [Operation<'a>], text: &str) -> Parsed<Self> {
        let mut extent = Self {
            module,
            functions: HashMap::new(),
            written: 0,
            // Two characters can make an element of eight bytes.
            constant_bytes_left: MAX_SPLAT_BYTES + 4 * text.len(),
            is_old: false,
            variables: Vec::new(),
        };
        if !std::ptr::eq(operations, module.operations) {
            for variable in module.operations.iter().filter(|o| o.is_variable()) {
                extent.count_constants(variable)?;
                extent.variables.push(variable);
            }
        }
        if extent.operations(operations, 0)?.inlined > extent.written + MAX_INLINED {
            let message = format!("the calls from here make more than {MAX_INLINED} operands");
            return Err(Problem::syntax(operations[0].at, message));
        }
        Ok(extent)
    }

    fn operations(&mut self, operations: &'a [Operation<'a>], depth: usize) -> Parsed<Size> {
        let mut all = Size::default();
        for operation in
            operations.iter().filter(|o| !matches!(o.role, Role::Function | Role::Module))
        {
            self.count_constants(operation)?;
            self.is_old |= is_old(operation);
            self.variables.extend(Some(operation).filter(|o| o.is_variable()));
            let own = 1 + operation.operands.len() + operation.signature.results.len();
            self.written += own;
            all.inlined = all.inlined.saturating_add(own);
            let callee = self.module.callee(operation);
            if depth >= MAX_NESTING && (callee.is_some() || !operation.regions.is_empty()) {
                return Err(Problem::too_deep(operation.at));
            }
            let mut add = |inner: Size| {
                all.inlined = all.inlined.saturating_add(inner.inlined);
                all.depth = all.depth.max(inner.depth + 1);
            };
            for region in &operation.regions {
                add(self.operations(&region.operations, depth + 1)?);
            }
            if let Some(callee) = callee {
                add(self.call(operation, callee, depth + 1)?);
            }
        }
        Ok(all)
    }

    fn call(&mut self, call: &Operation, callee: &'a Operation<'a>, depth: usize) -> Parsed<Size> {
        match self.functions.get(&callee.at) {
            Some(&Some(size)) if depth + size.depth <= MAX_NESTING => Ok(size),
            Some(Some(_)) => Err(Problem::too_deep(call.at)),
            Some(None) => {
                let name = Quoted(callee.symbol().unwrap_or_default());
                let message = format!("{name} is called from itself, and TOSA has no recursion");
                Err(Problem::unsupported(call.at, message))
            }
            None => {
                self.functions.insert(callee.at, None);
                let size = self.operations(body(callee), depth)?;
                self.functions.insert(callee.at, Some(size));
                Ok(size)
            }
        }
    }

    fn count_constants(&mut self, operation: &Operation) -> Parsed {
        for entry in &operation.attributes {
            let Attribute::Elements(elements) = &entry.value else { continue };
            let too_large = || {
                let most = MAX_SPLAT_BYTES >> 30;
                let message =
                    format!("with this {}, the splats take more than {most} GiB", elements.ty);
                Problem::syntax(elements.at, message)
            };
            self.constant_bytes_left =
                self.constant_bytes_left.checked_sub(elements.size()).ok_or_else(too_large)?;
        }
        Ok(())
    }
}
