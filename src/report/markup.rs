//! Text inside HTML and XML.

use std::fmt::{self, Write};

/// Text that stays text in an element or in a quoted attribute. Characters that XML cannot hold,
/// such as the escape that colours a terminal, are spelled out.
pub(super) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            '\n' | '\t' => f.write_char(c),
            '\u{fffe}' | '\u{ffff}' => write!(f, "{}", c.escape_default()),
            _ if c.is_control() => write!(f, "{}", c.escape_default()),
            _ => f.write_char(c),
        })
    }
}

/// The start of an HTML page, with its style.
pub(super) fn write_head(
    out: &mut impl std::io::Write,
    title: &'static str,
) -> std::io::Result<()> {
    let style = include_str!("report.css");
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(out, "<title>{title}</title>\n<style>\n{style}</style>")
}
