//! The shape of a resource type: its attributes and blocks.

use tfconform_core::verdict::triage::SchemaFlags;

use crate::schema::hint::Hint;

/// The type of an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    String,
    Number,
    Bool,
    /// A list or a set.
    List(Box<Type>),
    Map(Box<Type>),
    /// Anything else. It is given maps of strings unless a hint knows better.
    Any,
}

impl Type {
    /// The type of the innermost elements.
    pub(crate) fn element(&self) -> &Self {
        match self {
            Self::List(inner) | Self::Map(inner) => inner.element(),
            other => other,
        }
    }
}

/// How a block is written in HCL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `name { ... }`
    #[default]
    Block,
    /// `name = { ... }`
    Object,
    /// `name = [{ ... }]`
    Objects,
}

/// A group of fields: a resource's body, a nested block, or an object with known keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub(crate) fields: Vec<Field>,
    pub(crate) syntax: Syntax,
    /// Whether there can be more than one.
    pub(crate) repeats: bool,
}

impl Block {
    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

/// What a field holds.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Attribute(Type),
    Block(Block),
}

/// Something that a configuration can set, with all that is known about valid values for it.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) required: bool,
    pub(crate) flags: SchemaFlags,
    pub(crate) shape: Shape,
    pub(crate) hint: Hint,
    /// Whether the API server's OpenAPI has nothing of a like name in its place.
    pub(crate) is_renamed: bool,
}

impl Field {
    pub(crate) fn new(name: &str, required: bool, shape: Shape) -> Self {
        let flags = SchemaFlags { optional: !required, ..SchemaFlags::default() };
        Self { name: name.to_owned(), required, flags, shape, hint: Hint::default(), is_renamed: false }
    }

    pub(crate) fn block(&self) -> Option<&Block> {
        match &self.shape {
            Shape::Block(block) => Some(block),
            Shape::Attribute(_) => None,
        }
    }

    pub(crate) fn children(&self) -> &[Field] {
        self.block().map_or(&[], |block| &block.fields)
    }

    pub(crate) fn children_mut(&mut self) -> &mut [Field] {
        match &mut self.shape {
            Shape::Block(block) => &mut block.fields,
            Shape::Attribute(_) => &mut [],
        }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Field> {
        self.block()?.field(name)
    }

    /// Whether `child` is one of the alternatives of which this block has exactly one.
    pub(crate) fn offers(&self, child: &Self) -> bool {
        self.hint.one_of.iter().flatten().any(|name| *name == child.name || (name == "*" && child.block().is_some()))
    }

    /// Whether this is a block of which the live object can hold several.
    pub(crate) fn repeats(&self) -> bool {
        self.block().is_some_and(|block| block.repeats) && self.hint.single != Some(true)
    }

    /// The fields that `path` leads through, ending with the one that it names.
    pub(crate) fn chain(&self, path: &[String]) -> Option<Vec<&Field>> {
        let mut at = self;
        path.iter().map(|name| at.child(name).inspect(|child| at = child)).collect()
    }

    pub(crate) fn descendant_mut(&mut self, path: &[String]) -> Option<&mut Field> {
        path.iter().try_fold(self, |at, name| at.children_mut().iter_mut().find(|child| child.name == *name))
    }

    /// Whether the sweep tries it: it is optional, or a hint asks for it to be varied.
    pub(crate) fn has_cases(&self) -> bool {
        !self.required || self.hint.vary == Some(true)
    }

    /// The paths of all fields below this one that have cases, parents first.
    pub(crate) fn optional_paths(&self) -> Vec<Vec<String>> {
        self.paths(&Self::has_cases)
    }

    /// The paths of the fields below this one that are `wanted`, parents first.
    pub(crate) fn paths(&self, wanted: &impl Fn(&Self) -> bool) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        for child in self.children() {
            if wanted(child) {
                paths.push(vec![child.name.clone()]);
            }
            paths.extend(child.paths(wanted).into_iter().map(|mut path| {
                path.insert(0, child.name.clone());
                path
            }));
        }
        paths
    }
}
