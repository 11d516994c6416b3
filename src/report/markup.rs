//! Text inside HTML and XML. `askama.toml` has the templates pass every value through this.

use std::fmt::{self, Write};

use askama::filters::Escaper;

/// Keeps text as text, in an element or in a quoted attribute. Unlike askama's own escaper, it also
/// spells out the characters that XML cannot hold, such as the one that colours a terminal.
#[derive(Clone, Copy)]
pub(crate) struct Markup;

impl Escaper for Markup {
    fn write_escaped_str<W: Write>(&self, mut out: W, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            '\'' => out.write_str("&#39;"),
            '\n' | '\t' => out.write_char(c),
            '\u{fffe}' | '\u{ffff}' => write!(out, "{}", c.escape_default()),
            _ if c.is_control() => write!(out, "{}", c.escape_default()),
            _ => out.write_char(c),
        })
    }
}
