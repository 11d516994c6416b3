//! Types.

use std::rc::Rc;

use super::Parser;
use crate::format::mlir::dialect::{BLOCK_SHAPE, scalar_type};
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Element, Signature, Type, TypeKind};
use crate::graph::MAX_RANK;
use crate::tensor::{DType, Quantization, Shape};

impl<'a> Parser<'a> {
    pub(super) fn parse_type(&mut self) -> Parsed<Type<'a>> {
        let start = self.cursor.position();
        let ahead = self.cursor.simple_tensor_type();
        if let Some((text, kind)) = ahead.and_then(|text| self.known_types.get_key_value(text)) {
            self.cursor.eat(text);
            return Ok(Type { text, kind: Rc::clone(kind) });
        }
        let kind = Rc::new(self.nested(Self::type_kind)?);
        let text = self.cursor.since(start);
        if ahead == Some(text) {
            self.known_types.insert(text, Rc::clone(&kind));
        }
        Ok(Type { text, kind })
    }

    fn type_kind(&mut self) -> Parsed<TypeKind> {
        let start = self.cursor.position();
        if self.cursor.sees("(") {
            return self.signature().map(|_| TypeKind::Other);
        }
        if let Some(name) = self.cursor.name(b'!') {
            return self.dialect_type(start, name);
        }
        let word = self.cursor.word().ok_or_else(|| self.cursor.expected("a type"))?;
        if !self.cursor.eat("<") {
            let unknown = || Problem::syntax(start, "expected a type");
            return scalar_type(word).map(TypeKind::Scalar).ok_or_else(unknown);
        }
        if word != "tensor" {
            return self.cursor.skip_past(b'>').map(|()| TypeKind::Other);
        }
        let shape = self.dimensions()?;
        let element = match *self.parse_type()?.kind {
            TypeKind::Scalar(element) => element,
            _ => Element::default(),
        };
        // What follows a comma is an encoding, which changes no value.
        if self.cursor.eat(",") { self.cursor.skip_past(b'>') } else { self.cursor.expect(">") }?;
        Ok(TypeKind::Tensor(shape, element))
    }

    /// `2x?x3x`, or `*x`.
    fn dimensions(&mut self) -> Parsed<Shape> {
        if self.cursor.eat("*") {
            return self.cursor.expect("x").map(|()| Shape::Unranked);
        }
        let mut dims = Vec::new();
        while matches!(self.cursor.peek(), Some(b'?' | b'0'..=b'9')) {
            if dims.len() == MAX_RANK {
                let message = format!("the rank is above {MAX_RANK}");
                return Err(Problem::illegal(self.cursor.position(), "dimensions_valid", message));
            }
            dims.push(if self.cursor.eat("?") { None } else { Some(self.cursor.count()?) });
            self.cursor.expect("x")?;
        }
        Ok(Shape::with_unknowns(dims))
    }

    /// What follows `!name`.
    fn dialect_type(&mut self, start: usize, name: &'a str) -> Parsed<TypeKind> {
        if !self.cursor.eat("<") {
            return match (self.type_aliases.get(name), name) {
                (Some(kind), _) => Ok(TypeKind::clone(kind)),
                (None, "tosa.mxint8") => Ok(scalar(Some(DType::MxInt8))),
                (None, _) if name.contains('.') => Ok(TypeKind::Other),
                (None, _) => Err(Problem::syntax(start, format!("!{name} is not defined"))),
            };
        }
        let kind = match name {
            "tosa.shape" => TypeKind::Shape(self.cursor.count()?),
            "tosa.block_scaled" => TypeKind::Scalar(self.block_scaled()?),
            "quant.uniform" | "quant.any" => {
                let storage = self.cursor.word().unwrap_or_default();
                let storage = match storage.strip_prefix('u') {
                    Some(bits) if !bits.starts_with('i') => scalar_type(&format!("ui{bits}")),
                    _ => scalar_type(storage),
                };
                let storage = storage.unwrap_or_default();
                TypeKind::Scalar(Element { quantization: self.quantization(storage)?, ..storage })
            }
            _ => TypeKind::Other,
        };
        self.cursor.skip_past(b'>')?;
        Ok(kind)
    }

    /// `<-127:127>:f32, 0.5:3` after a signed storage type. It is no part of what TOSA computes, so
    /// any other form, such as a scale for each channel, is passed over.
    fn quantization(&mut self, storage: Element) -> Parsed<Option<Quantization>> {
        if self.cursor.eat("<") {
            self.cursor.skip_past(b'>')?;
        }
        let cursor = &mut self.cursor;
        let has_one_scale = cursor.eat(":") && cursor.word().is_some() && cursor.eat(",");
        let mut read = || {
            let dtype = storage.dtype.filter(|_| has_one_scale && !storage.is_unsigned)?;
            let scale = cursor.number()?.parse().ok()?;
            let zero_point = if cursor.eat(":") { cursor.number()?.parse().ok()? } else { 0 };
            Quantization::new(dtype, scale, zero_point)
        };
        Ok(read())
    }

    /// `BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN`, which in a constant is followed by its scales.
    fn block_scaled(&mut self) -> Parsed<Element> {
        let block = self.cursor.word();
        self.cursor.expect(":")?;
        let scale_type = self.parse_type()?.element().dtype;
        self.cursor.expect(":")?;
        let dtype = self.parse_type()?.element().dtype.and_then(DType::block_scaled);
        let is_known = block == Some(BLOCK_SHAPE) && scale_type == Some(DType::Fp8UE8M0);
        Ok(Element {
            dtype: dtype.filter(|&dtype| is_known && dtype != DType::BlockFp64),
            scales: self.cursor.eat(",").then(|| self.cursor.position()),
            ..Element::default()
        })
    }

    /// `(a, b) -> c`
    pub(super) fn signature(&mut self) -> Parsed<Signature<'a>> {
        let inputs = self.bracketed("(", ")", Self::parse_type)?;
        self.cursor.expect("->")?;
        Ok(Signature { inputs, results: self.result_types()? })
    }

    /// One type, or any number in brackets.
    pub(super) fn result_types(&mut self) -> Parsed<Vec<Type<'a>>> {
        if self.cursor.sees("(") {
            return self.bracketed("(", ")", Self::parse_type);
        }
        Ok(vec![self.parse_type()?])
    }
}

fn scalar(dtype: Option<DType>) -> TypeKind {
    TypeKind::Scalar(Element { dtype, ..Element::default() })
}
