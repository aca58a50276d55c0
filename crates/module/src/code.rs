//! The parts of a module that would run code on this machine. They stop a scenario only if its plan has them.

use std::path::PathBuf;

use super::tree::Tree;
use tfconform_core::error::{InputError, Place};
use tfconform_core::hcl::{Address, File, Node};
use tfconform_core::object::{is_zero, leaves};
use tfconform_core::observation::ResourceChange;

/// A provisioner or a post-renderer.
#[derive(Clone, Debug)]
pub(crate) struct Hook {
    /// The type and the name of its resource.
    resource: Vec<String>,
    /// The calls that lead to its module are any that end in this folder.
    folder: PathBuf,
    is_provisioner: bool,
    place: Place,
}

/// In JSON syntax the name of the block that `dynamic` makes is a key below it.
fn is_postrender(node: &Node) -> bool {
    node.child("postrender").filter(|_| node.name == "dynamic").unwrap_or(node).effective_name() == "postrender"
}

fn has_type(block: &Node, wanted: &str) -> bool {
    block.labels().first().is_some_and(|kind| kind == wanted)
}

/// Takes the provisioners out, and returns the hooks. What would run as early as the plan is an error.
pub(crate) fn disarm(tree: &mut Tree) -> (Vec<Hook>, Vec<InputError>) {
    let (mut hooks, mut errors) = (Vec::new(), Vec::new());
    for (path, folder) in &tree.folders {
        for (file, block) in folder.nodes() {
            errors.extend(at_plan(file, block));
            let own = block
                .children
                .iter()
                .filter(|it| it.name == "provisioner" || (is_postrender(it) && has_type(block, "helm_release")));
            hooks.extend(own.filter(|_| block.name == "resource").map(|it| Hook {
                resource: block.labels().to_vec(),
                folder: path.clone(),
                is_provisioner: it.name == "provisioner",
                place: file.place(it),
            }));
        }
    }
    // With its `manifest` experiment, the helm provider runs a post-renderer at plan.
    let has_renderer = hooks.iter().any(|hook| !hook.is_provisioner);
    for folder in tree.folders.values_mut() {
        folder.remove(|trail| match trail {
            [block, setting] if block.name == "provider" => has_renderer && setting.name == "experiments",
            [block, setting] => matches!(&*block.name, "resource" | "removed") && setting.name == "provisioner",
            _ => false,
        });
    }
    (hooks, errors)
}

fn at_plan(file: &File, block: &Node) -> Option<InputError> {
    let scoped = block.children.iter().filter(|_| block.name == "check");
    let runs = |it: &&Node| {
        has_type(it, "local_command") || (has_type(it, "helm_template") && it.children.iter().any(is_postrender))
    };
    let found = scoped.chain([block]).filter(|it| it.name != "variable" && it.name != "output").find(runs)?;
    Some(
        InputError::new(format!("{} would run code on this machine", found.symbol())).hint(HINT).at(&file.place(found)),
    )
}

const HINT: &str = "give --allow-code if it is safe to run many times";

/// Says which hook a plan from no state would run, if any.
pub(crate) fn in_plan(tree: &Tree, hooks: &[Hook], changes: &[ResourceChange]) -> Option<String> {
    let runs = |hook: &Hook, ResourceChange { address, change, .. }: &ResourceChange| {
        let Address { modules, resource_type, name, is_data } = Address::parse(address)?;
        let folder = modules.iter().skip(1).try_fold(&tree.root, |at, call| tree.folders.get(at)?.calls.get(call))?;
        let is_open = leaves(&change.after_unknown["postrender"]).iter().any(|(_, it)| **it == true);
        let is_set = hook.is_provisioner || is_open || !is_zero(&change.after["postrender"]);
        let what = if hook.is_provisioner { "provisioner" } else { "post-renderer" };
        (!is_data && *folder == hook.folder && hook.resource == [resource_type, name] && is_set).then(|| {
            format!(
                "the {what} of {} at {} would run code on this machine; {HINT}",
                super::own_address(address),
                hook.place
            )
        })
    };
    hooks.iter().find_map(|hook| changes.iter().find_map(|change| runs(hook, change)))
}
