//! MLIR's locations, as the plain text that a node keeps.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::problem::Parsed;

/// The most parts of one location that are looked at. Aliases can make it a huge tree.
const MAX_PARTS: usize = 64;

pub(super) struct Locations<'a> {
    text: &'a str,
    aliases: &'a HashMap<&'a str, usize>,
    parts_left: usize,
    /// The bytes of text that have been read for all the locations so far.
    pub bytes_read: usize,
}

impl<'a> Locations<'a> {
    pub fn new(text: &'a str, aliases: &'a HashMap<&'a str, usize>) -> Self {
        Self { text, aliases, parts_left: 0, bytes_read: 0 }
    }

    /// The location that starts at `at`, unless it says nothing. One that cannot be read counts as
    /// unknown, since it changes no result: people often paste a function without its aliases.
    pub fn describe(&mut self, at: usize) -> Option<String> {
        self.parts_left = MAX_PARTS;
        Some(self.read_at(at)).filter(|text| !text.is_empty())
    }

    fn read_at(&mut self, at: usize) -> String {
        let mut cursor = Cursor::new(self.text, at);
        let text = self.location(&mut cursor).unwrap_or_default();
        self.bytes_read += cursor.position() - at;
        text
    }

    fn location(&mut self, cursor: &mut Cursor<'a>) -> Parsed<String> {
        self.parts_left = self.parts_left.checked_sub(1).ok_or_else(|| cursor.expected("less"))?;
        if let Some(alias) = cursor.name(b'#') {
            return Ok(self.aliases.get(alias).map(|&at| self.read_at(at)).unwrap_or_default());
        }
        match cursor.word() {
            Some("callsite") => {
                cursor.expect("(")?;
                let callee = self.location(cursor)?;
                cursor.eat_word("at");
                let text = if callee.is_empty() { self.location(cursor)? } else { callee };
                cursor.skip_past(b')').map(|()| text)
            }
            Some("fused") => self.fused(cursor),
            Some(_) => Ok(String::new()),
            None => self.named(cursor),
        }
    }

    /// `<metadata>[a, b]`
    fn fused(&mut self, cursor: &mut Cursor<'a>) -> Parsed<String> {
        if cursor.eat("<") {
            cursor.skip_past(b'>')?;
        }
        cursor.expect("[")?;
        let mut parts = Vec::new();
        while self.parts_left > 0 && !cursor.sees("]") {
            parts.push(self.location(cursor)?);
            cursor.eat(",");
        }
        cursor.skip_past(b']')?;
        parts.retain(|part| !part.is_empty());
        Ok(parts.join(", "))
    }

    /// `"file":line:column`, `"name"`, or `"name"(location)`.
    fn named(&mut self, cursor: &mut Cursor<'a>) -> Parsed<String> {
        let name = cursor.string()?;
        if cursor.eat(":") {
            let line = cursor.count()?;
            let column = if cursor.eat(":") { cursor.count()? } else { 0 };
            if cursor.eat_word("to") {
                while cursor.eat(":") || cursor.count().is_ok() {}
            }
            // Converters give line 0 of the file that they read to everything.
            return Ok(if line == 0 { String::new() } else { format!("{name}:{line}:{column}") });
        }
        if !cursor.eat("(") {
            return Ok(name.into_owned());
        }
        let inner = self.location(cursor)?;
        cursor.expect(")")?;
        let is_place = !name.is_empty() && file_line_column(&inner).is_some();
        Ok(if is_place { format!("{name} ({inner})") } else { name.into_owned() })
    }
}

/// The parts of `model.py:12:4`, if writing them so gives `location` again.
pub(super) fn file_line_column(location: &str) -> Option<(&str, u32, u32)> {
    let (rest, column) = location.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    let (line, column) = (line.parse().ok()?, column.parse().ok()?);
    (line > 0 && location == format!("{file}:{line}:{column}")).then_some((file, line, column))
}
