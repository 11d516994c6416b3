//! MLIR's tokens, read one at a time from a place in the text.

use std::borrow::Cow;

use super::problem::{Parsed, Problem};
use crate::error::Quoted;

/// A place in the text. Every method first passes over white space and comments.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// The file, from its start to the end of the case that is being read.
    text: &'a str,
    at: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// Whether a name after `%`, `#`, `!` or `^` can have this byte.
pub(super) fn is_name_byte(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'-'
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The offset of the next token.
    pub fn position(&mut self) -> usize {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                // Text from a web page can have no-break spaces, and the fences of Markdown.
                [0xc2, 0xa0, ..] => 2,
                line @ ([b'/', b'/', ..] | [b'`', b'`', b'`', ..]) => {
                    memchr::memchr2(b'\n', b'\r', line).unwrap_or(line.len())
                }
                _ => return self.at,
            };
        }
    }

    /// The text from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> &'a str {
        self.text[start..self.at].trim_end()
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        self.position();
        self.rest().first().copied()
    }

    pub fn sees(&mut self, punctuation: &str) -> bool {
        self.position();
        self.rest().starts_with(punctuation.as_bytes())
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        let is_there = self.sees(punctuation);
        self.at += if is_there { punctuation.len() } else { 0 };
        is_there
    }

    pub fn expect(&mut self, punctuation: &str) -> Parsed {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(Quoted(punctuation))) }
    }

    /// The problem that the next token is not `what`.
    pub fn expected(&mut self, what: impl std::fmt::Display) -> Problem {
        match self.peek() {
            Some(_) => Problem::syntax(self.at, format!("expected {what}")),
            None => {
                let end = self.text.trim_end().len();
                Problem::syntax(end, format!("expected {what}, but the text ends"))
            }
        }
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| accepts(byte)).count();
        &self.text[start..self.at]
    }

    /// The text of a type such as `tensor<2x?xf32>`, if one comes next. It is not passed over.
    pub fn simple_tensor_type(&mut self) -> Option<&'a str> {
        let (start, mut ahead) = (self.position(), *self);
        let is_simple = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'?';
        let is_there =
            ahead.eat("tensor<") && !ahead.take_while(is_simple).is_empty() && ahead.eat(">");
        is_there.then(|| &self.text[start..ahead.at])
    }

    /// A bare word, such as `tosa.add` or `f32`.
    pub fn word(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        (first.is_ascii_alphabetic() || first == b'_').then(|| self.take_while(is_word_byte))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_there =
            self.sees(word) && !self.rest().get(word.len()).copied().is_some_and(is_word_byte);
        is_there && self.eat(word)
    }

    /// The name after `sigil`, which is `%` for a value, `#` and `!` for aliases, or `^` for a block.
    pub fn name(&mut self, sigil: u8) -> Option<&'a str> {
        if self.peek()? != sigil || !is_name_byte(*self.rest().get(1)?) {
            return None;
        }
        self.at += 1;
        // A number ends with its digits, as in `%0->`.
        let is_number = self.rest()[0].is_ascii_digit();
        Some(
            self.take_while(
                |byte| if is_number { byte.is_ascii_digit() } else { is_name_byte(byte) },
            ),
        )
    }

    /// A size or a count, in decimal. It ends with its digits, so that `0x3` is two sizes.
    pub fn count(&mut self) -> Parsed<usize> {
        let start = self.position();
        match self.take_while(|byte| byte.is_ascii_digit()) {
            "" => Err(self.expected("a number")),
            digits => match digits.parse::<i64>() {
                Ok(count) => Ok(count as usize),
                Err(_) => Err(Problem::syntax(start, "this number is too large")),
            },
        }
    }

    /// The text of an integer or a float, with its sign.
    pub fn number(&mut self) -> Option<&'a str> {
        let start = self.position();
        let sign = usize::from(self.rest().first() == Some(&b'-'));
        self.rest().get(sign).filter(|byte| byte.is_ascii_digit())?;
        self.at += sign;
        let body = self.take_while(is_word_byte);
        let is_hex = body.starts_with("0x");
        if !is_hex && body.ends_with(['e', 'E']) && matches!(self.rest(), [b'+' | b'-', ..]) {
            self.at += 1;
            self.take_while(is_word_byte);
        }
        Some(&self.text[start..self.at])
    }

    /// What stands between a string's quotes, with its escapes as they are written.
    pub fn raw_string(&mut self) -> Parsed<&'a str> {
        let open = self.position();
        self.expect("\"")?;
        while let Some(skipped) = memchr::memchr3(b'"', b'\\', b'\n', self.rest()) {
            self.at += skipped;
            match self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(&self.text[open + 1..self.at - 1]);
                }
                [b'\\', escaped, ..] if escaped.is_ascii_graphic() => self.at += 2,
                _ => break,
            }
        }
        Err(Problem::syntax(open, "this string does not end"))
    }

    /// A string's bytes, which need not be UTF-8.
    pub fn bytes(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let open = self.position();
        let mut rest = self.raw_string()?.as_bytes();
        let mut bytes = Vec::new();
        while let Some(escape) = memchr::memchr(b'\\', rest) {
            bytes.extend(&rest[..escape]);
            let (byte, length) = match rest[escape + 1..] {
                [byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [b'n', ..] => (Some(b'\n'), 2),
                [b't', ..] => (Some(b'\t'), 2),
                [high, low, ..] => (const_hex::decode_to_array([high, low]).ok().map(|[b]| b), 3),
                _ => (None, 0),
            };
            let unknown = || Problem::syntax(open, "this string has an unknown escape");
            bytes.push(byte.ok_or_else(unknown)?);
            rest = &rest[escape + length..];
        }
        Ok(if bytes.is_empty() { rest.into() } else { [&bytes, rest].concat().into() })
    }

    pub fn string(&mut self) -> Parsed<Cow<'a, str>> {
        Ok(match self.bytes()? {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        })
    }

    /// A key or a symbol's name, which is quoted unless it is a word.
    pub fn word_or_string(&mut self) -> Parsed<Cow<'a, str>> {
        if self.sees("\"") {
            return self.string();
        }
        self.word().map(Cow::from).ok_or_else(|| self.expected("a name"))
    }

    /// Passes over one token of any kind.
    pub fn skip_token(&mut self) -> Parsed {
        match self.peek() {
            None => return Err(self.expected("more")),
            Some(b'"') => drop(self.raw_string()?),
            Some(b'%' | b'#' | b'!' | b'^' | b'@') => {
                self.at += 1;
                self.take_while(is_name_byte);
            }
            Some(byte) if is_word_byte(byte) => drop(self.take_while(is_word_byte)),
            Some(_) if self.eat("->") => {}
            Some(byte) if byte.is_ascii_graphic() => self.at += 1,
            Some(_) => return Err(Problem::syntax(self.at, "MLIR has no such character")),
        }
        Ok(())
    }

    /// Passes over all that is left of a bracket that has been opened, and its `close`.
    pub fn skip_past(&mut self, close: u8) -> Parsed {
        let mut closers = vec![close];
        while let Some(&close) = closers.last() {
            match self.peek() {
                Some(byte) if byte == close => drop(closers.pop()),
                Some(b'(') => closers.push(b')'),
                Some(b'[') => closers.push(b']'),
                Some(b'{') => closers.push(b'}'),
                // Within other brackets, these may be comparisons, as in `affine_set<(i) : (i >= 0)>`.
                Some(b'<') if close == b'>' => closers.push(b'>'),
                None | Some(b')' | b']' | b'}') => {
                    return Err(self.expected(format_args!("'{}'", char::from(close))));
                }
                Some(_) => {}
            }
            self.skip_token()?;
        }
        Ok(())
    }

    /// Passes over the elements of a `dense<` and its `>`, much faster than token by token.
    pub fn skip_elements(&mut self) -> Parsed {
        while let Some(skipped) = memchr::memchr3(b'>', b'"', b'/', self.rest()) {
            self.at += skipped;
            if self.eat(">") {
                return Ok(());
            }
            self.skip_token()?;
        }
        self.at = self.text.len();
        Err(self.expected("'>'"))
    }
}
