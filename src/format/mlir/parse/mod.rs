//! MLIR's grammar, from text to a [tree](super::tree). Nothing here knows what an operator does.

mod attributes;
mod custom;
mod foreign;
mod types;

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use super::cursor::Cursor;
use super::dialect::role_of;
use super::problem::{MAX_NESTING, Parsed, Problem};
use super::tree::{Argument, Attribute, Case, Operation, Region, Results, Role, TypeKind, Use};

pub(super) struct Parser<'a> {
    cursor: Cursor<'a>,
    case: Case<'a>,
    type_aliases: HashMap<&'a str, Rc<TypeKind>>,
    /// The types that have been read, by their text. A long file repeats a few of them.
    known_types: HashMap<&'a str, Rc<TypeKind>>,
    /// Each with the depth of its own nesting.
    attribute_aliases: HashMap<&'a str, (Attribute<'a>, usize)>,
    depth: usize,
    /// The greatest depth since the last alias began.
    deepest: usize,
    /// The name and place of each function that has begun, even if its text is wrong.
    pub functions: Vec<(String, usize)>,
}

impl<'a> Parser<'a> {
    pub fn new(cursor: Cursor<'a>) -> Self {
        Self {
            cursor,
            case: Case::default(),
            type_aliases: HashMap::new(),
            known_types: HashMap::new(),
            attribute_aliases: HashMap::new(),
            depth: 0,
            deepest: 0,
            functions: Vec::new(),
        }
    }

    /// Reads all that is left of the text.
    pub fn case(&mut self) -> Parsed<Case<'a>> {
        while self.cursor.peek().is_some() {
            let at = self.cursor.position();
            if self.cursor.eat("{-#") {
                self.resources()?;
            } else if let Some(name) = self.cursor.name(b'#') {
                self.attribute_alias(at, name)?;
            } else if let Some(name) = self.cursor.name(b'!') {
                self.cursor.expect("=")?;
                let kind = self.parse_type()?.kind;
                if self.type_aliases.insert(name, kind).is_some() {
                    return Err(Problem::syntax(at, format!("!{name} is defined twice")));
                }
            } else {
                let operation = self.operation()?;
                self.case.operations.push(operation);
            }
        }
        Ok(std::mem::take(&mut self.case))
    }

    fn attribute_alias(&mut self, at: usize, name: &'a str) -> Parsed {
        self.cursor.expect("=")?;
        self.deepest = 0;
        let attribute = match self.location()? {
            Some(location) => {
                self.case.locations.insert(name, location);
                Attribute::Other
            }
            None => self.attribute()?,
        };
        match self.attribute_aliases.insert(name, (attribute, self.deepest)) {
            Some(_) => Err(Problem::syntax(at, format!("#{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// The rest of `{-# dialect_resources: { builtin: { name: "0x..." } } #-}`.
    fn resources(&mut self) -> Parsed {
        while !self.cursor.eat("#-}") {
            self.resource(&[])?;
            self.cursor.eat(",");
        }
        Ok(())
    }

    /// `key: value`, below the keys of `path`.
    fn resource(&mut self, path: &[Cow<'a, str>]) -> Parsed {
        let key = self.cursor.word_or_string()?;
        self.cursor.expect(":")?;
        if self.cursor.sees("{") && path.len() < 2 {
            let path = [path, &[key]].concat();
            return self.bracketed("{", "}", |parser| parser.resource(&path)).map(drop);
        }
        let at = self.cursor.position();
        if path == ["dialect_resources", "builtin"] && self.case.resources.insert(key, at).is_some()
        {
            return Err(Problem::syntax(at, "this resource is defined twice"));
        }
        self.cursor.skip_token()
    }

    fn operation(&mut self) -> Parsed<Operation<'a>> {
        let mut operation = Operation::default();
        if self.cursor.sees("%") {
            operation.results = self.separated(Self::results)?;
            self.cursor.expect("=")?;
        }
        operation.at = self.cursor.position();
        let is_generic = self.cursor.sees("\"");
        let name = if is_generic { Some(self.cursor.raw_string()?) } else { self.cursor.word() };
        let Some((name, role)) = name.and_then(|name| Some((name, role_of(name)?))) else {
            return Err(match name {
                Some(_) => Problem::syntax(operation.at, "expected an operation"),
                None => self.cursor.expected("an operation"),
            });
        };
        (operation.name, operation.role) = (name, role);
        match role {
            Role::Foreign => return self.foreign(&mut operation).map(|()| operation),
            _ if is_generic => self.generic(&mut operation)?,
            _ => self.custom(&mut operation)?,
        }
        operation.location = self.location()?;
        attributes::check_distinct(&operation.attributes)?;
        check_counts(&operation)?;
        // A text may have a million operations, and room for four of each would double their size.
        operation.attributes.shrink_to_fit();
        operation.operands.shrink_to_fit();
        operation.signature.inputs.shrink_to_fit();
        Ok(operation)
    }

    /// `(operands) <{properties}> (regions) {attributes} : signature`
    fn generic(&mut self, operation: &mut Operation<'a>) -> Parsed {
        operation.operands = self.bracketed("(", ")", Self::operand)?;
        self.attributes(operation)?;
        if operation.role == Role::Function {
            self.note_function(operation);
        }
        if self.cursor.sees("(") {
            operation.regions = self.bracketed("(", ")", |parser| parser.region(Vec::new()))?;
        }
        self.attributes(operation)?;
        self.cursor.expect(":")?;
        operation.signature = self.signature()?;
        Ok(())
    }

    fn note_function(&mut self, function: &Operation) {
        self.functions.extend(function.symbol().map(|name| (name.to_owned(), function.at)));
    }

    /// Adds the `<{properties}>` and the `{attributes}` that come next, if any do.
    fn attributes(&mut self, operation: &mut Operation<'a>) -> Parsed {
        if self.cursor.eat("<") {
            operation.attributes.extend(self.dictionary()?);
            self.cursor.expect(">")?;
        }
        if self.cursor.sees("{") && !self.cursor.sees("{-#") {
            operation.attributes.extend(self.dictionary()?);
        }
        Ok(())
    }

    /// `{ ^label(arguments): operations }`. Custom forms give the `arguments` before the region.
    fn region(&mut self, arguments: Vec<Argument<'a>>) -> Parsed<Region<'a>> {
        self.nested(|parser| {
            parser.cursor.expect("{")?;
            let mut region = Region { arguments, operations: Vec::new() };
            while !parser.cursor.eat("}") {
                if parser.cursor.peek().is_none() {
                    return Err(parser.cursor.expected("'}'"));
                }
                if parser.cursor.name(b'^').is_none() {
                    region.operations.push(parser.operation()?);
                    continue;
                }
                if parser.cursor.sees("(") {
                    let arguments = parser.bracketed("(", ")", Self::block_argument)?;
                    if region.operations.is_empty() {
                        region.arguments = arguments;
                    }
                }
                parser.cursor.expect(":")?;
            }
            Ok(region)
        })
    }

    fn block_argument(&mut self) -> Parsed<Argument<'a>> {
        let argument = self.argument()?;
        self.location().map(|_| argument)
    }

    /// `%name: type`
    fn argument(&mut self) -> Parsed<Argument<'a>> {
        let Use { at, name, .. } = self.operand()?;
        self.cursor.expect(":")?;
        Ok(Argument { at, name, ty: self.parse_type()? })
    }

    fn results(&mut self) -> Parsed<Results<'a>> {
        let Use { at, name, .. } = self.operand()?;
        Ok(Results { at, name, count: if self.cursor.eat(":") { self.cursor.count()? } else { 1 } })
    }

    fn operand(&mut self) -> Parsed<Use<'a>> {
        let at = self.cursor.position();
        let name = self.cursor.name(b'%').ok_or_else(|| self.cursor.expected("a value"))?;
        let mut ahead = self.cursor;
        let has_index = ahead.eat("#") && ahead.peek().is_some_and(|byte| byte.is_ascii_digit());
        let index = if has_index && self.cursor.eat("#") { self.cursor.count()? } else { 0 };
        Ok(Use { at, name, index })
    }

    /// Passes over a `loc(...)`, if one comes next, and tells where its inside is.
    fn location(&mut self) -> Parsed<Option<usize>> {
        if !self.cursor.eat_word("loc") {
            return Ok(None);
        }
        self.cursor.expect("(")?;
        let inside = self.cursor.position();
        self.cursor.skip_past(b')').map(|()| Some(inside))
    }

    /// One item or more, with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between brackets.
    fn bracketed<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.cursor.expect(open)?;
        let items = if self.cursor.sees(close) { Vec::new() } else { self.separated(item)? };
        self.cursor.expect(close).map(|()| items)
    }

    /// Every rule of the grammar that can contain itself goes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn reach(&mut self, depth: usize) -> Parsed {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING { Err(Problem::too_deep(self.cursor.position())) } else { Ok(()) }
    }
}

/// Checks that there is a type for each operand, and for each result if those are named.
fn check_counts(operation: &Operation) -> Parsed {
    let Operation { at, name, operands, results, signature, .. } = operation;
    let named = results.iter().fold(0, |sum: usize, group| sum.saturating_add(group.count));
    let (what, values, types) = match operands.len() {
        count if count != signature.inputs.len() => ("operands", count, signature.inputs.len()),
        _ if !results.is_empty() && named != signature.results.len() => {
            ("results", named, signature.results.len())
        }
        _ => return Ok(()),
    };
    Err(Problem::syntax(*at, format!("{name} has {values} {what}, but types for {types}")))
}
