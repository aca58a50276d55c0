//! The module that takes the place of a call which `override_module` names.

use std::collections::BTreeSet;

use tfconform_core::error::{InputError, Place};
use tfconform_core::hcl::{File, quote};
use tfconform_core::input::yaml::Document;

use super::reads::outputs_taken;
use super::{CALL, MockFile};
use crate::constants::node_of;
use crate::examples::arguments;
use crate::tree::{Tree, address_of};

/// The name of such a module's file in messages.
pub(crate) const STAND_IN_FILE: &str = "--mocks";

/// Gives each stand-in of a tree its file. It takes the call's arguments, and has the outputs for each instance.
pub(crate) fn fill(tree: &mut Tree, given: &MockFile) -> Result<(), InputError> {
    let mut texts = Vec::new();
    for (path, folder) in tree.folders.iter().filter(|(_, folder)| folder.is_stand_in) {
        let Some((name, outer)) = folder.key.split_last() else { continue };
        let Some(caller) = tree.folder_at(outer) else { continue };
        let mut own = Vec::new();
        for (calls, _) in tree.every_call().into_iter().filter(|(_, called)| called.key == folder.key) {
            let address = address_of(&calls);
            let before = own.len();
            own.extend(given.modules().filter(|(target, _)| target.block() == address));
            if own.len() == before {
                return Err(only_in_part(&address, &address_of(&folder.key), given));
            }
        }
        own.sort_by_key(|(target, _)| std::cmp::Reverse(target.key_count()));

        let calls = caller.blocks("module").filter(|(_, call)| call.labels() == [name.as_str()]);
        let inputs: BTreeSet<_> = calls.flat_map(|(_, call)| arguments(call)).map(|it| it.name.as_str()).collect();
        let mut text: String = inputs.iter().map(|name| format!("variable {} {{}}\n", quote(name))).collect();
        let mut outputs = outputs_taken(caller, name);
        text += "locals {\n  overrides = [\n";
        for (target, entry) in own {
            text += &format!("    [{}, {}\n],\n", quote(&format!(r"^{}\.$", target.pattern())), entry.values);
            let object = node_of(&entry.values).filter(|node| node.is_object());
            outputs.extend(object.iter().flat_map(|node| &node.children).map(|output| output.name.clone()));
        }
        text += &format!("  ]\n  own = [for it in local.overrides : it[1] if can(regex(it[0], var.{CALL}))][0]\n}}\n");
        // The real module's outputs would come after its inputs, and `order` must not miss that.
        let inputs = inputs.iter().map(|name| format!("var.{name}")).collect::<Vec<_>>().join(", ");
        for name in outputs.iter().map(|name| quote(name)) {
            text +=
                &format!("output {name} {{\n  value = try(local.own[{name}], null)\n  depends_on = [{inputs}]\n}}\n");
        }
        texts.push((path.clone(), text));
    }
    for (path, text) in texts {
        let file = File::configuration(Document::new(STAND_IN_FILE, &text))?;
        tree.folders.entry(path).or_default().files = vec![("main.tf".into(), file)];
    }
    Ok(())
}

/// Two calls that are one block of one folder either both run their module, or neither does.
pub(super) fn only_in_part(lacking: &str, overridden: &str, given: &MockFile) -> InputError {
    let entry = given.modules().find(|(target, _)| target.block() == overridden);
    InputError::new(format!("`{overridden}` and `{lacking}` are one block, so they can only be overridden together"))
        .hint(format!("add an override_module for `{lacking}`"))
        .at(&entry.map_or_else(|| Place::file(STAND_IN_FILE), |(_, entry)| entry.place.clone()))
}
