//! Operations of other dialects.
//!
//! Each has a grammar of its own, which only its dialect knows. We need no more than the values
//! that it uses and the place where it ends, which is where the next statement begins.

use super::Parser;
use crate::format::mlir::dialect::role_of;
use crate::format::mlir::problem::Parsed;
use crate::format::mlir::tree::{Operation, Role};

impl<'a> Parser<'a> {
    pub(super) fn foreign(&mut self, operation: &mut Operation<'a>) -> Parsed {
        let mut open = 0_usize;
        // A list of values is looked at once, from its first.
        let mut follows_comma = false;
        while open > 0 || follows_comma || !self.sees_statement() {
            let next = self.cursor.peek();
            follows_comma = next == Some(b',');
            match next {
                None => return Err(self.cursor.expected("the rest of an operation")),
                Some(b'%') => {
                    operation.operands.push(self.operand()?);
                    continue;
                }
                Some(b'(' | b'[' | b'{') => open += 1,
                Some(b')' | b']' | b'}') if open > 0 => open -= 1,
                Some(b')' | b']') => return Err(self.cursor.expected("an operation")),
                Some(b'^') if open == 0 => operation.role = Role::Jump,
                _ if operation.role == Role::Foreign
                    && matches!(self.next_role(), Some(Role::Tosa | Role::Call)) =>
                {
                    operation.role = Role::Container;
                }
                _ => {}
            }
            self.cursor.skip_token()?;
        }
        Ok(())
    }

    /// The role of the operation whose name comes next, if one does.
    fn next_role(&self) -> Option<Role> {
        let mut ahead = self.cursor;
        let name = match ahead.word() {
            Some(word) => word,
            None if ahead.sees("\"") => ahead.raw_string().ok().filter(|_| ahead.sees("("))?,
            None => return None,
        };
        // An attribute's name can look like an operation's.
        role_of(name).filter(|_| !ahead.sees("="))
    }

    /// Whether an operation, an alias, or the end of a region or of the text comes next.
    pub(super) fn sees_statement(&mut self) -> bool {
        let start = self.cursor;
        let is_statement = match self.cursor.peek() {
            None | Some(b'}') => true,
            Some(b'{') => self.cursor.sees("{-#"),
            Some(sigil @ (b'#' | b'!')) => {
                self.cursor.name(sigil).is_some() && self.cursor.eat("=")
            }
            // Not every `%i =` begins one: `scf.for %i = %c0 to %c9`.
            Some(b'%') => {
                self.separated(Self::results).is_ok()
                    && self.cursor.eat("=")
                    && self.next_role().is_some()
            }
            Some(_) => self.next_role().is_some(),
        };
        self.cursor = start;
        is_statement
    }
}
