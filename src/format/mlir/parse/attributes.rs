//! Attributes.

use std::collections::HashSet;
use std::rc::Rc;

use super::Parser;
use crate::error::Quoted;
use crate::format::mlir::dialect::scalar_type;
use crate::format::mlir::problem::{Parsed, Problem};
use crate::format::mlir::tree::{Attribute, Elements, Entry, Storage, Type};

impl<'a> Parser<'a> {
    pub(super) fn attribute(&mut self) -> Parsed<Attribute<'a>> {
        self.nested(|parser| {
            let at = parser.cursor.position();
            Ok(match parser.cursor.peek() {
                Some(b'"') => {
                    let bytes = parser.cursor.bytes()?;
                    parser.optional_type()?;
                    Attribute::Text(Rc::new(bytes))
                }
                Some(b'@') => parser.symbol()?,
                Some(b'[') => Attribute::List(parser.bracketed("[", "]", Self::attribute)?.into()),
                Some(b'{') => Attribute::Dictionary(parser.dictionary()?.into()),
                Some(b'(') => Attribute::Signature(Rc::new(parser.signature()?)),
                Some(b'!') => Attribute::Type(Rc::new(parser.parse_type()?)),
                Some(b'#') => parser.dialect_attribute(at)?,
                _ => match parser.cursor.number() {
                    Some(number) => {
                        Attribute::Number(number, parser.optional_type()?.map(|ty| ty.element()))
                    }
                    None => parser.word_attribute(at)?,
                },
            })
        })
    }

    /// `: type`, if that comes next.
    pub(super) fn optional_type(&mut self) -> Parsed<Option<Type<'a>>> {
        self.cursor.eat(":").then(|| self.parse_type()).transpose()
    }

    /// `@name`. One in another module, as in `@module::@name`, has all of that as its name.
    pub(super) fn symbol(&mut self) -> Parsed<Attribute<'a>> {
        self.cursor.expect("@")?;
        let mut name = self.cursor.word_or_string()?;
        while self.cursor.eat("::@") {
            *name.to_mut() += &format!("::{}", self.cursor.word_or_string()?);
        }
        Ok(Attribute::from_text(name))
    }

    /// `{name = value, ...}`
    pub(super) fn dictionary(&mut self) -> Parsed<Vec<Entry<'a>>> {
        let entries = self.bracketed("{", "}", Self::entry)?;
        check_distinct(&entries)?;
        Ok(entries)
    }

    fn entry(&mut self) -> Parsed<Entry<'a>> {
        let at = self.cursor.position();
        let name = self.cursor.word_or_string()?;
        let value = if self.cursor.eat("=") { self.attribute()? } else { Attribute::Other };
        Ok(Entry { at, name, value })
    }

    /// An alias, an enum such as `#tosa.nan_mode<IGNORE>`, or a structure such as
    /// `#tosa.conv_quant<input_zp = 1, weight_zp = 0>`.
    fn dialect_attribute(&mut self, at: usize) -> Parsed<Attribute<'a>> {
        let name = self.cursor.name(b'#').ok_or_else(|| self.cursor.expected("an attribute"))?;
        if !self.cursor.sees("<") && !name.contains('.') {
            if let Some((attribute, depth)) = self.attribute_aliases.get(name).cloned() {
                return self.reach(self.depth + depth).map(|()| attribute);
            }
            // It may be a location's, which is defined at the end of the text.
            return match name.starts_with("loc") {
                true => Ok(Attribute::Other),
                false => Err(Problem::syntax(at, format!("#{name} is not defined"))),
            };
        }
        let attribute = if name.starts_with("tosa.") {
            let entries = self.bracketed("<", ">", Self::entry)?;
            match &entries[..] {
                [Entry { name, value: Attribute::Other, .. }] => Attribute::from_text(name.clone()),
                _ => Attribute::Dictionary(entries.into()),
            }
        } else {
            if self.cursor.eat("<") {
                self.cursor.skip_past(b'>')?;
            }
            Attribute::Other
        };
        self.optional_type()?;
        Ok(attribute)
    }

    fn word_attribute(&mut self, at: usize) -> Parsed<Attribute<'a>> {
        let start = self.cursor;
        let word = self.cursor.word().ok_or_else(|| self.cursor.expected("an attribute"))?;
        Ok(match word {
            "true" | "false" => Attribute::Number(word, None),
            "dense" | "dense_resource" | "sparse" => {
                Attribute::Elements(Rc::new(self.elements(at, word)?))
            }
            "array" => {
                self.cursor.expect("<")?;
                self.parse_type()?;
                let has_items = self.cursor.eat(":");
                let items = if has_items { self.separated(Self::attribute)? } else { Vec::new() };
                self.cursor.expect(">")?;
                Attribute::List(items.into())
            }
            "loc" if self.cursor.eat("(") => {
                self.cursor.skip_past(b')')?;
                Attribute::Other
            }
            "distinct" if self.cursor.eat("[") => {
                self.cursor.skip_past(b']')?;
                self.cursor.expect("<")?;
                self.cursor.skip_past(b'>')?;
                Attribute::Other
            }
            // The likes of `affine_map<...>` are passed over as an unknown type would be.
            _ if self.cursor.sees("<") || scalar_type(word).is_some() => {
                self.cursor = start;
                Attribute::Type(Rc::new(self.parse_type()?))
            }
            _ => Attribute::from_text(word.into()),
        })
    }

    /// What follows `keyword` in `dense<1> : type`, `dense<type : 1>` or `dense_resource<a> : type`.
    fn elements(&mut self, at: usize, keyword: &str) -> Parsed<Elements<'a>> {
        self.cursor.expect("<")?;
        let mut leading_type = None;
        if self.cursor.sees("tensor<") || self.cursor.sees("!") {
            leading_type = Some(self.parse_type()?);
            self.cursor.expect(":")?;
        }
        let storage = match keyword {
            "dense" => Storage::Dense(self.cursor.position()),
            "sparse" => Storage::Sparse,
            _ => Storage::Resource(self.cursor.word_or_string()?),
        };
        self.cursor.skip_elements()?;
        let ty = match leading_type {
            Some(ty) => ty,
            None => self.optional_type()?.ok_or_else(|| self.cursor.expected("':' and a type"))?,
        };
        Ok(Elements { at, ty, storage })
    }
}

pub(super) fn check_distinct(entries: &[Entry]) -> Parsed {
    let mut names = HashSet::new();
    match entries.iter().find(|entry| entries.len() > 1 && !names.insert(&entry.name)) {
        Some(Entry { at, name, .. }) => {
            Err(Problem::syntax(*at, format!("the attribute {} is given twice", Quoted(name))))
        }
        None => Ok(()),
    }
}
