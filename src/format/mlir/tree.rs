//! What the parser makes of the text. Every `at` is an offset in it.
//!
//! An operation has the same tree in generic and in custom form.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use crate::tensor::{DType, Quantization, Shape};

/// One of a file's cases, which `// -----` lines separate.
#[derive(Default)]
pub(super) struct Case<'a> {
    pub operations: Vec<Operation<'a>>,
    /// For each alias of a location, where that is written.
    pub locations: HashMap<&'a str, usize>,
    /// For each blob, where its string is.
    pub resources: HashMap<Cow<'a, str>, usize>,
}

#[derive(Default)]
pub(super) struct Operation<'a> {
    pub at: usize,
    pub name: &'a str,
    pub role: Role,
    pub results: Vec<Results<'a>>,
    pub operands: Vec<Use<'a>>,
    pub attributes: Vec<Entry<'a>>,
    pub regions: Vec<Region<'a>>,
    /// Absent for an operation of another dialect, whose grammar we do not know.
    pub signature: Signature<'a>,
    /// Where the inside of its `loc(...)` is.
    pub location: Option<usize>,
}

/// What an operation means to us.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Role {
    Module,
    Function,
    Call,
    /// The end of a function or a region.
    Return,
    /// A constant of another dialect.
    Constant,
    /// An operation of another dialect that changes only the type's spelling.
    Identity,
    Tosa,
    /// Any other operation. Its `operands` are all the values that its text mentions.
    #[default]
    Foreign,
    /// A foreign operation that jumps to another block.
    Jump,
    /// A foreign operation that has TOSA operations or calls in its regions.
    Container,
}

/// `%name`, or `%name:count`.
pub(super) struct Results<'a> {
    pub at: usize,
    pub name: &'a str,
    pub count: usize,
}

/// `%name`, or `%name#index`.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub at: usize,
    pub name: &'a str,
    pub index: usize,
}

#[derive(Default)]
pub(super) struct Region<'a> {
    pub arguments: Vec<Argument<'a>>,
    pub operations: Vec<Operation<'a>>,
}

pub(super) struct Argument<'a> {
    pub at: usize,
    pub name: &'a str,
    pub ty: Type<'a>,
}

#[derive(Clone, Default)]
pub(super) struct Signature<'a> {
    pub inputs: Vec<Type<'a>>,
    pub results: Vec<Type<'a>>,
}

#[derive(Clone)]
pub(super) struct Type<'a> {
    /// As it is written, for messages.
    pub text: &'a str,
    pub kind: Rc<TypeKind>,
}

#[derive(Clone, PartialEq)]
pub(super) enum TypeKind {
    Tensor(Shape, Element),
    /// `!tosa.shape`, with the number of its entries.
    Shape(usize),
    Scalar(Element),
    Other,
}

/// The type of a tensor's elements or, for a quantised type, of their storage.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Element {
    /// `None` if TOSA has no such type. `index` is [`DType::Shape`].
    pub dtype: Option<DType>,
    pub is_unsigned: bool,
    /// Where the scales are that the type of a block-scaled constant lists.
    pub scales: Option<usize>,
    /// What a quantised type with one scale says.
    pub quantization: Option<Quantization>,
}

/// An attribute with its name.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub at: usize,
    pub name: Cow<'a, str>,
    pub value: Attribute<'a>,
}

/// Cloning is cheap, since an alias can be used many times.
#[derive(Clone)]
pub(super) enum Attribute<'a> {
    /// The text of a number, `true` or `false`, and its type if that is given.
    Number(&'a str, Option<Element>),
    /// A string, a symbol or an enum's value.
    Text(Rc<Cow<'a, [u8]>>),
    Type(Rc<Type<'a>>),
    Signature(Rc<Signature<'a>>),
    List(Rc<[Attribute<'a>]>),
    Dictionary(Rc<[Entry<'a>]>),
    Elements(Rc<Elements<'a>>),
    Other,
}

/// A tensor's value. Its elements are read only when they are needed.
pub(super) struct Elements<'a> {
    pub at: usize,
    pub ty: Type<'a>,
    pub storage: Storage<'a>,
}

pub(super) enum Storage<'a> {
    /// With the place of the first element or bracket.
    Dense(usize),
    /// With the blob's name.
    Resource(Cow<'a, str>),
    Sparse,
}

pub(super) fn find<'e, 'a>(entries: &'e [Entry<'a>], name: &str) -> Option<&'e Entry<'a>> {
    entries.iter().find(|entry| entry.name == name)
}

impl<'a> Operation<'a> {
    pub fn attribute(&self, name: &str) -> Option<&Attribute<'a>> {
        find(&self.attributes, name).map(|entry| &entry.value)
    }

    /// The name that it declares or refers to.
    pub fn symbol(&self) -> Option<&str> {
        ["sym_name", "name", "callee"].into_iter().find_map(|key| self.attribute(key)?.text())
    }

    /// Whether it declares a variable.
    pub fn is_variable(&self) -> bool {
        self.name == "tosa.variable"
    }

    /// Calls `visit` for each operation in its regions, at any depth.
    pub fn walk<'o>(&'o self, visit: &mut impl FnMut(&'o Self)) {
        for operation in self.regions.iter().flat_map(|region| &region.operations) {
            visit(operation);
            operation.walk(visit);
        }
    }
}

impl<'a> Attribute<'a> {
    pub fn from_text(text: Cow<'a, str>) -> Self {
        Self::Text(Rc::new(match text {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        }))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// The entries of a dictionary. Anything else has none.
    pub fn entries(&self) -> &[Entry<'a>] {
        if let Self::Dictionary(entries) = self { entries } else { &[] }
    }
}

impl Type<'_> {
    pub fn element(&self) -> Element {
        match *self.kind {
            TypeKind::Tensor(_, element) | TypeKind::Scalar(element) => element,
            TypeKind::Shape(_) | TypeKind::Other => Element::default(),
        }
    }

    /// The type and shape that a graph gives a value of this type, if it can have one.
    pub fn in_graph(&self) -> Option<(DType, Shape)> {
        match &*self.kind {
            TypeKind::Tensor(shape, Element { dtype: Some(dtype), .. })
                if !matches!(dtype, DType::Shape | DType::Fp64) =>
            {
                Some((*dtype, shape.clone()))
            }
            TypeKind::Shape(entries) => Some((DType::Shape, [*entries].into())),
            _ => None,
        }
    }
}

/// As a message shows it: on one line, and without the rest of a long one.
impl std::fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = &self.text[..self.text.floor_char_boundary(100)];
        let dots = if shown.len() < self.text.len() { "..." } else { "" };
        write!(f, "{}{dots}", crate::error::Printable(shown))
    }
}
