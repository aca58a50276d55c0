//! Gives a resource type's fields what the API server's OpenAPI knows about their namesakes.

use tfconform_core::fields::openapi::{self, OpenApi, Schema};

use crate::schema::field::{Field, Shape, Type};
use crate::schema::hints::Hints;
use crate::schema::path::stem;
use crate::schema::valid_values;

/// Where the API server serves the document for `GROUP/VERSION/Kind` or `VERSION/Kind`, and the kind's name.
pub(crate) fn locate(kind: &str) -> Option<(String, &str)> {
    let (version, name) = kind.rsplit_once('/')?;
    Some((openapi::url_of(version), name))
}

pub(crate) fn annotate(api: &OpenApi, kind: &str, root: &mut Field, hints: &Hints) {
    if let Some(schema) = api.of_kind(kind) {
        annotate_block(api, schema, root, hints);
        add_particular(api, schema, root, hints);
    }
}

/// The schema of a property's elements if it is a list or a map, and else its own. It may still be a reference.
fn innermost<'a>(api: &'a OpenApi, property: &'a Schema) -> &'a Schema {
    api.resolve(property).element().unwrap_or(property)
}

/// A wrong guess costs only a refused case here, so a property also counts if its name just ends like the field's.
fn add_particular(api: &OpenApi, schema: &Schema, block: &mut Field, hints: &Hints) {
    for child in block.children_mut() {
        let wanted = stem(&child.name);
        let alike = schema.properties.iter().filter(|(name, _)| stem(name).ends_with(&wanted));
        let Some((_, property)) = alike.min_by_key(|(name, _)| name.len()) else {
            add_particular(api, schema, child, hints);
            continue;
        };
        let name = innermost(api, property).type_name();
        let inner = api.resolve(innermost(api, property));
        child.hint.particular = Some(valid_values::particular(inner, name, hints));
        child.hint.members = Some(inner.r#enum.clone());
        child.hint.nearly_equal = name.and_then(|name| hints.nearly_equal.get(name)).cloned();
        add_particular(api, inner, child, hints);
    }
}

fn annotate_block(api: &OpenApi, schema: &Schema, block: &mut Field, hints: &Hints) {
    let mut needs = Vec::new();
    for child in block.children_mut() {
        let wanted = stem(&child.name);
        let Some((name, property)) = schema.properties.iter().find(|(name, _)| stem(name) == wanted) else {
            child.is_renamed = true;
            // The provider may group fields in a block that the API does not have.
            annotate_block(api, schema, child, hints);
            continue;
        };
        if schema.required.contains(name) {
            needs.push(child.name.clone());
        }
        let inner = api.resolve(innermost(api, property));
        match &child.shape {
            Shape::Block(_) => {
                child.hint.single = Some(api.resolve(property).r#type != openapi::Type::Array);
                annotate_block(api, inner, child, hints);
            }
            Shape::Attribute(r#type) => {
                let named = innermost(api, property).type_name().and_then(|name| hints.formats.get(name).cloned());
                let number_as_text = *r#type.element() == Type::String && inner.r#type == openapi::Type::Integer;
                let digits = number_as_text.then(|| vec![2.into(), 3.into()]);
                child.hint.values = named.or_else(|| valid_values::ordinary(inner, hints)).or(digits);
            }
        }
    }
    block.hint.needs = Some(needs);
}
