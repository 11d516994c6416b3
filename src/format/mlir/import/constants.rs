//! Constants and variables.

use super::Importer;
use super::blocks::tosa_type;
use super::scope::{Binding, Origin};
use crate::error::Quoted;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Elements, Operation, Role, TypeKind};
use crate::graph::Value;
use crate::tensor::{DType, Shape, Tensor};

impl<'a> Importer<'a> {
    fn elements(&mut self, elements: &Elements) -> Parsed<Tensor> {
        if let Some(tensor) = self.constants.get(&elements.at) {
            return Ok(tensor.clone());
        }
        let tensor = elements.read(self.source.text, self.module.case)?;
        self.constants.insert(elements.at, tensor.clone());
        Ok(tensor)
    }

    /// The result of a constant of any dialect.
    pub(super) fn constant(&mut self, operation: &'a Operation<'a>) -> Parsed<Binding<'a>> {
        let ([], [ty]) = (&operation.operands[..], &operation.signature.results[..]) else {
            return Err(Problem::syntax(operation.at, "a constant has one result and no operands"));
        };
        let is_tosa = operation.role == Role::Tosa;
        let binding = Binding { origin: Origin::Constant(operation), ty: Some(ty), is_tosa };
        // An unused one can still break a rule. But old text has some that only stand for attributes.
        if is_tosa && !self.is_old {
            self.value(binding)?;
        }
        Ok(binding)
    }

    /// The elements of a [constant](Self::constant).
    pub(super) fn constant_data(&mut self, operation: &Operation) -> Parsed<Tensor> {
        let (at, ty) = (operation.at, &operation.signature.results[0]);
        let value = operation.attribute("values").or(operation.attribute("value"));
        let Some(Attribute::Elements(elements)) = value else {
            return Err(Problem::illegal(at, "constant_has_data", "it has no dense value".into()));
        };
        let data = self.elements(elements)?;
        let is_shape = operation.name == "tosa.const_shape";
        let fits = match &*ty.kind {
            // MLIR lets one entry stand in for none.
            TypeKind::Shape(0) if is_shape && data.shape() == [1] => {
                return Ok(Tensor::narrowed::<i64>(DType::Shape, &[0], &[]));
            }
            TypeKind::Shape(entries) => {
                is_shape && data.dtype() == DType::Shape && data.shape() == [*entries]
            }
            TypeKind::Tensor(shape, element) => {
                !is_shape && element.dtype == Some(data.dtype()) && shape.admits(data.shape())
            }
            _ => false,
        };
        let misfit = || format!("its value is {}, but its result is {ty}", elements.ty);
        if fits { Ok(data) } else { Err(Problem::illegal(at, "constant_has_data", misfit())) }
    }

    /// The elements of a value that is known to be a constant.
    pub(super) fn known(&mut self, binding: Binding<'a>) -> Parsed<Option<Tensor>> {
        match binding.origin {
            Origin::Constant(operation) => self.constant_data(operation).map(Some),
            _ => Ok(None),
        }
    }

    /// Declares each `tosa.variable` in the main block, wherever in the text it stands.
    pub(super) fn declare_variables(&mut self, declarations: &[&'a Operation<'a>]) -> Parsed {
        for &declaration in declarations {
            let name = declaration.symbol().unwrap_or_default();
            let position = self.variables.len();
            if self.variable_positions.insert(name, position).is_some() {
                let message = format!("the variable {} is declared twice", Quoted(name));
                return Err(Problem::illegal(declaration.at, "tensor_names_unique", message));
            }
            let variable = self.declared_variable(declaration, name)?;
            self.variables.push(variable);
            self.variable_in(0, position);
        }
        Ok(())
    }

    fn declared_variable(&mut self, declaration: &Operation, name: &str) -> Parsed<Value> {
        let at = declaration.at;
        let wrong =
            |problem: &str| Problem::illegal(at, "variable_consistent", format!("its {problem}"));
        let initial = match declaration.attribute("initial_value") {
            Some(Attribute::Elements(elements)) => Some(elements),
            Some(_) => return Err(wrong("initial value is no tensor")),
            None => None,
        };
        let (dtype, shape) =
            match (declaration.attribute("type"), declaration.attribute("var_shape")) {
                // The generic form has the sizes apart from the elements' type.
                (Some(Attribute::Type(ty)), Some(Attribute::Elements(sizes))) => {
                    let sizes = self.elements(sizes)?;
                    let dtype =
                        ty.element().dtype.filter(|_| sizes.len() <= crate::graph::MAX_RANK);
                    let sizes = sizes.to_vec::<i64>().into_iter().map(|size| size.try_into().ok());
                    (
                        dtype.ok_or_else(|| wrong("type is none of TOSA's"))?,
                        Shape::with_unknowns(sizes),
                    )
                }
                (Some(Attribute::Type(ty)), _) => tosa_type(at, ty)?,
                _ => tosa_type(at, &initial.ok_or_else(|| wrong("type is missing"))?.ty)?,
            };
        let data = initial.map(|elements| self.elements(elements)).transpose()?;
        if data.as_ref().is_some_and(|data| data.dtype() != dtype || !shape.admits(data.shape())) {
            return Err(wrong("initial value has another type"));
        }
        Ok(Value { data, variable: Some(name.to_owned()), ..Value::new(name, dtype, shape) })
    }
}
