//! Reads from a resource type's schema which of its fields are blocks, and which are attributes with fields of their own.

use bytes::Bytes;
use prost::Message;
use serde_json::Value;
use tfconform_core::hcl::syntax::{Form, Forms, Syntax};

use super::messages::{Nesting, Schema5, Schema6, schema5, schema6};

pub(super) fn forms(schema: Bytes, is_protocol_6: bool) -> Option<Forms> {
    if is_protocol_6 {
        Some(of_block_6(&Schema6::decode(schema).ok()?.block))
    } else {
        Some(of_block_5(&Schema5::decode(schema).ok()?.block))
    }
}

fn of_block_5(block: &schema5::Block) -> Forms {
    let mut forms = Forms::new();
    for attribute in &block.attributes {
        forms.extend(of_type_in_json(&attribute.r#type).map(|form| (attribute.name.clone(), form)));
    }
    for nested in &block.blocks {
        forms.insert(nested.name.clone(), Form { syntax: Syntax::Block, inner: of_block_5(&nested.block) });
    }
    forms
}

fn of_block_6(block: &schema6::Block) -> Forms {
    let mut forms = of_attributes_6(&block.attributes);
    for nested in &block.blocks {
        forms.insert(nested.name.clone(), Form { syntax: Syntax::Block, inner: of_block_6(&nested.block) });
    }
    forms
}

fn of_attributes_6(attributes: &[schema6::Attribute]) -> Forms {
    let mut forms = Forms::new();
    for attribute in attributes {
        let form = match &attribute.nested_type {
            None => of_type_in_json(&attribute.r#type),
            Some(nested) => {
                syntax_of(nested.nesting).map(|syntax| Form { syntax, inner: of_attributes_6(&nested.attributes) })
            }
        };
        forms.extend(form.map(|form| (attribute.name.clone(), form)));
    }
    forms
}

fn syntax_of(nesting: i32) -> Option<Syntax> {
    match Nesting::try_from(nesting).ok()? {
        Nesting::Single => Some(Syntax::Object),
        Nesting::List | Nesting::Set => Some(Syntax::Objects),
        Nesting::Other => None,
    }
}

fn of_type_in_json(json: &str) -> Option<Form> {
    of_type(&serde_json::from_str(json).ok()?)
}

fn of_type(r#type: &Value) -> Option<Form> {
    match r#type[0].as_str()? {
        "object" => {
            let members = r#type[1].as_object()?.iter();
            let inner = members.filter_map(|(name, member)| Some((name.clone(), of_type(member)?))).collect();
            Some(Form { syntax: Syntax::Object, inner })
        }
        "list" | "set" if r#type[1][0] == "object" => Some(Form { syntax: Syntax::Objects, ..of_type(&r#type[1])? }),
        _ => None,
    }
}
