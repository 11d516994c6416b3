//! The custom forms of the operations that we know, as any version of MLIR prints them.

use std::rc::Rc;

use super::Parser;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{
    Argument, Attribute, Entry, Operation, Role, Signature, Type, TypeKind, Use,
};

impl<'a> Parser<'a> {
    /// What follows the name of `operation`.
    pub(super) fn custom(&mut self, operation: &mut Operation<'a>) -> Parsed {
        match (operation.role, operation.name) {
            (Role::Module, _) => self.module(operation),
            (Role::Function, _) => self.function(operation),
            (Role::Call, _) => {
                self.add(operation, "callee", Self::symbol)?;
                self.generic(operation)
            }
            (Role::Return, _) => self.terminator(operation),
            (Role::Constant, _) => self.constant(operation),
            (Role::Identity, _) => self.identity(operation),
            (_, "tosa.cond_if") => self.cond_if(operation),
            (_, "tosa.while_loop") => self.while_loop(operation),
            _ if self.cursor.sees("@") => self.variable(operation),
            _ => self.operator(operation),
        }
    }

    /// Reads an attribute that the custom form writes without its name.
    fn add(
        &mut self,
        operation: &mut Operation<'a>,
        name: &'a str,
        value: impl FnOnce(&mut Self) -> Parsed<Attribute<'a>>,
    ) -> Parsed {
        let at = self.cursor.position();
        operation.attributes.push(Entry { at, name: name.into(), value: value(self)? });
        Ok(())
    }

    fn operands(&mut self) -> Parsed<Vec<Use<'a>>> {
        if self.cursor.sees("%") { self.separated(Self::operand) } else { Ok(Vec::new()) }
    }

    /// `attributes {...}`, if that comes next.
    fn keyword_attributes(&mut self, operation: &mut Operation<'a>) -> Parsed {
        if self.cursor.eat_word("attributes") { self.attributes(operation) } else { Ok(()) }
    }

    /// `-> types`, if that comes next.
    fn arrow_types(&mut self) -> Parsed<Vec<Type<'a>>> {
        if self.cursor.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    /// `%a, %b axis(0) mode<BILINEAR> {attributes} : signature`
    fn operator(&mut self, operation: &mut Operation<'a>) -> Parsed {
        operation.operands = self.operands()?;
        loop {
            let mut ahead = self.cursor;
            let Some(name) = ahead.word() else { break };
            let close = match (ahead.eat("("), ahead.eat("<")) {
                (true, false) => ")",
                (false, true) => ">",
                _ => break,
            };
            self.cursor = ahead;
            self.add(operation, name, Self::attribute)?;
            self.cursor.expect(close)?;
        }
        self.attributes(operation)?;
        self.cursor.expect(":")?;
        operation.signature = self.signature()?;
        Ok(())
    }

    /// A declaration, `@v = value` or `@v : type`; a read, `@v : type`; or a write, `@v, %a : type`.
    fn variable(&mut self, operation: &mut Operation<'a>) -> Parsed {
        self.add(operation, "name", Self::symbol)?;
        self.attributes(operation)?;
        if self.cursor.eat("=") {
            return self.add(operation, "initial_value", Self::attribute);
        }
        if self.cursor.eat(",") {
            operation.operands = vec![self.operand()?];
        }
        self.cursor.expect(":")?;
        if operation.is_variable() {
            let declared = |parser: &mut Self| Ok(Attribute::Type(Rc::new(parser.parse_type()?)));
            return self.add(operation, "type", declared);
        }
        let Signature { inputs, results } = &mut operation.signature;
        if operation.operands.is_empty() { results } else { inputs }.push(self.parse_type()?);
        Ok(())
    }

    /// `(%inner = %outer, ...)`, if that comes next. Adds the outer values to the operands.
    fn assignments(&mut self, operation: &mut Operation<'a>) -> Parsed<Vec<Use<'a>>> {
        if !self.cursor.sees("(") {
            return Ok(Vec::new());
        }
        self.bracketed("(", ")", |parser| {
            let inner = parser.operand()?;
            parser.cursor.expect("=")?;
            operation.operands.push(parser.operand()?);
            Ok(inner)
        })
    }

    /// `%c (%x = %a) : type (types) -> types {...} else {...}`, or up to LLVM 21,
    /// `%c -> (types) {...} else {...}`.
    fn cond_if(&mut self, operation: &mut Operation<'a>) -> Parsed {
        operation.operands = vec![self.operand()?];
        // Each region names its arguments again.
        self.assignments(operation)?;
        let unwritten = Type { text: "", kind: TypeKind::Other.into() };
        let condition = self.optional_type()?.unwrap_or(unwritten);
        operation.signature = match self.cursor.sees("(") {
            true => self.signature()?,
            false => Signature { inputs: Vec::new(), results: self.arrow_types()? },
        };
        operation.signature.inputs.insert(0, condition);
        operation.regions.push(self.region(Vec::new())?);
        if self.cursor.eat_word("else") {
            operation.regions.push(self.region(Vec::new())?);
        }
        self.attributes(operation)
    }

    /// `(%x = %a) : signature {...} do {...}`
    fn while_loop(&mut self, operation: &mut Operation<'a>) -> Parsed {
        let names = self.assignments(operation)?;
        self.cursor.expect(":")?;
        operation.signature = self.signature()?;
        let arguments = names.into_iter().zip(operation.signature.inputs.iter().cloned());
        let arguments = arguments.map(|(Use { at, name, .. }, ty)| Argument { at, name, ty });
        operation.regions.push(self.region(arguments.collect())?);
        if !self.cursor.eat_word("do") {
            return Err(self.cursor.expected("'do'"));
        }
        operation.regions.push(self.region(Vec::new())?);
        self.keyword_attributes(operation)
    }

    /// `@name attributes {...} {...}`
    fn module(&mut self, operation: &mut Operation<'a>) -> Parsed {
        if self.cursor.sees("@") {
            self.add(operation, "sym_name", Self::symbol)?;
        }
        self.keyword_attributes(operation)?;
        operation.regions.push(self.region(Vec::new())?);
        Ok(())
    }

    /// `private @name(%a: type {attributes}) -> (type {attributes}) attributes {...} {...}`
    fn function(&mut self, operation: &mut Operation<'a>) -> Parsed {
        if let Some(word) = self.cursor.word() {
            self.add(operation, "sym_visibility", |_| Ok(Attribute::from_text(word.into())))?;
        }
        self.add(operation, "sym_name", Self::symbol)?;
        self.note_function(operation);
        let mut arguments = Vec::new();
        let inputs = self.bracketed("(", ")", |parser| {
            if !parser.cursor.sees("%") {
                let ty = parser.parse_type()?;
                return parser.with_attributes(ty);
            }
            let argument = parser.argument()?;
            let ty = argument.ty.clone();
            arguments.push(argument);
            parser.with_attributes(ty)
        })?;
        let results = match self.cursor.eat("->") {
            true if self.cursor.sees("(") => self.bracketed("(", ")", |parser| {
                let ty = parser.parse_type()?;
                parser.with_attributes(ty)
            })?,
            true => vec![(self.parse_type()?, Attribute::Other)],
            false => Vec::new(),
        };
        let (inputs, input_attributes): (_, Vec<_>) = inputs.into_iter().unzip();
        let (results, result_attributes): (_, Vec<_>) = results.into_iter().unzip();
        for (name, value) in [
            ("function_type", Attribute::Signature(Rc::new(Signature { inputs, results }))),
            ("arg_attrs", Attribute::List(input_attributes.into())),
            ("res_attrs", Attribute::List(result_attributes.into())),
        ] {
            self.add(operation, name, |_| Ok(value))?;
        }
        self.keyword_attributes(operation)?;
        if self.cursor.sees("{") && !self.cursor.sees("{-#") {
            operation.regions.push(self.region(arguments)?);
        } else if !arguments.is_empty() && !self.sees_statement() {
            return Err(self.cursor.expected("'{'"));
        }
        Ok(())
    }

    /// The type of a function's argument or result, with the attributes that follow it.
    fn with_attributes(&mut self, ty: Type<'a>) -> Parsed<(Type<'a>, Attribute<'a>)> {
        let attributes = if self.cursor.sees("{") { self.attribute()? } else { Attribute::Other };
        self.location()?;
        Ok((ty, attributes))
    }

    /// `%a, %b : type, type`
    fn terminator(&mut self, operation: &mut Operation<'a>) -> Parsed {
        self.attributes(operation)?;
        operation.operands = self.operands()?;
        self.attributes(operation)?;
        if self.cursor.eat(":") && !operation.operands.is_empty() {
            operation.signature.inputs = self.separated(Self::parse_type)?;
        }
        Ok(())
    }

    /// `{attributes} value : type`, and for a constant whose size is hidden, `-> type`.
    fn constant(&mut self, operation: &mut Operation<'a>) -> Parsed {
        self.attributes(operation)?;
        self.add(operation, "value", Self::attribute)?;
        self.attributes(operation)?;
        let ty = match operation.attribute("value") {
            _ if self.cursor.eat("->") || self.cursor.eat(":") => self.parse_type()?,
            Some(Attribute::Elements(elements)) => elements.ty.clone(),
            _ => Type { text: "a scalar", kind: TypeKind::Other.into() },
        };
        operation.signature.results.push(ty);
        Ok(())
    }

    /// `%a : type to type`, or `%a, %b : type, type`.
    fn identity(&mut self, operation: &mut Operation<'a>) -> Parsed {
        self.attributes(operation)?;
        self.terminator(operation)?;
        if operation.operands.is_empty() {
            return Err(Problem::syntax(operation.at, "expected a value after this"));
        }
        operation.signature.results = match self.cursor.eat_word("to") {
            true => self.separated(Self::parse_type)?,
            false => operation.signature.inputs.clone(),
        };
        self.attributes(operation)
    }
}
