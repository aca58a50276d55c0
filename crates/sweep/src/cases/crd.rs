//! Turns a CustomResourceDefinition into a target: a `kubernetes_manifest` whose `manifest` has the CRD's schema.

use serde::Deserialize;
use serde_json::{Value, json};
use tfconform_core::fields::openapi::{Schema, Type as JsonType};

use crate::cases::target::{MANIFEST, Target};
use crate::schema::field::{Block, Field, Shape, Syntax, Type};
use crate::schema::hints::Hints;
use crate::schema::valid_values;

/// The part of a CustomResourceDefinition that the sweep reads.
#[derive(Debug, Deserialize)]
pub(crate) struct Definition {
    spec: Spec,
}

#[derive(Debug, Deserialize)]
struct Spec {
    group: String,
    names: Names,
    scope: Scope,
    versions: Vec<Version>,
}

#[derive(Debug, Deserialize)]
struct Names {
    kind: String,
}

#[derive(Debug, Deserialize, PartialEq)]
enum Scope {
    Namespaced,
    Cluster,
}

#[derive(Debug, Deserialize)]
struct Version {
    name: String,
    served: bool,
    storage: bool,
    schema: Validation,
}

#[derive(Debug, Deserialize)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Schema,
}

impl Definition {
    /// The target for the stored version, or for another if that is not served. `object` is the whole definition.
    /// `formats` supplies values, and `own` are the user's hints: the built-in ones are about other fields.
    pub(crate) fn target(&self, object: &Value, formats: &Hints, own: &Hints) -> Option<Target> {
        let Spec { group, names: Names { kind }, scope, versions } = &self.spec;
        let version = versions.iter().filter(|version| version.served).max_by_key(|version| version.storage)?;
        let metadata = match scope {
            Scope::Namespaced => json!({ "name": "{name}", "namespace": "default" }),
            Scope::Cluster => json!({ "name": "{name}" }),
        };
        let head =
            [("apiVersion", json!(format!("{group}/{}", version.name))), ("kind", json!(kind)), ("metadata", metadata)];
        let mut fields = properties(&version.schema.root, formats);
        fields.retain(|field| field.name != "status" && head.iter().all(|(name, _)| field.name != *name));
        fields.extend(head.map(|(name, value)| {
            let mut field = Field::new(name, true, Shape::Attribute(Type::Any));
            field.hint.values = Some(vec![value]);
            field
        }));

        let manifest =
            Field::new("manifest", true, Shape::Block(Block { fields, syntax: Syntax::Object, repeats: false }));
        let mut root = Field::new(MANIFEST, true, Shape::Block(Block { fields: vec![manifest], ..Block::default() }));
        own.annotate(kind, &mut root);
        root.hint.setup.get_or_insert_default().insert(0, object.clone());
        let given = own.base(kind).map(|(_, base)| base.base.clone()).unwrap_or_default();
        let mut target = Target::new(&format!("{MANIFEST}.{kind}"), MANIFEST, root, Some(given));
        target.zero_values = true;
        Some(target)
    }
}

fn properties(schema: &Schema, hints: &Hints) -> Vec<Field> {
    schema.properties.iter().map(|(name, it)| field(name, schema.required.contains(name), it, hints)).collect()
}

fn field(name: &str, required: bool, schema: &Schema, hints: &Hints) -> Field {
    let (object, syntax) = schema.items.as_deref().map_or((schema, Syntax::Object), |items| (items, Syntax::Objects));
    let shape = if object.properties.is_empty() {
        Shape::Attribute(type_of(schema))
    } else {
        Shape::Block(Block { fields: properties(object, hints), syntax, repeats: syntax == Syntax::Objects })
    };
    let mut field = Field::new(name, required, shape);
    field.hint.single = Some(schema.max_items == Some(1));
    if field.block().is_none() {
        field.hint.values = element_values(schema, hints);
        field.hint.particular = Some(valid_values::particular(schema.element().unwrap_or(schema), None, hints));
    }
    field
}

/// Values for the innermost elements. Objects in a map are made whole, and are not swept field by field.
fn element_values(schema: &Schema, hints: &Hints) -> Option<Vec<Value>> {
    match schema.element() {
        Some(element) => element_values(element, hints),
        None if schema.properties.is_empty() => valid_values::ordinary(schema, hints),
        None => {
            let whole =
                Field::new("", true, Shape::Block(Block { fields: properties(schema, hints), ..Block::default() }));
            Some(crate::cases::build::samples(&whole).map(|sample| json!({ "one": sample })).into())
        }
    }
}

fn type_of(schema: &Schema) -> Type {
    match (schema.r#type, schema.element()) {
        (JsonType::Array, Some(element)) => Type::List(Box::new(type_of(element))),
        (JsonType::Object, Some(element)) => Type::Map(Box::new(type_of(element))),
        (JsonType::String, _) => Type::String,
        (JsonType::Integer | JsonType::Number, _) => Type::Number,
        (JsonType::Boolean, _) => Type::Bool,
        _ if schema.int_or_string => Type::Number,
        _ => Type::Any,
    }
}
